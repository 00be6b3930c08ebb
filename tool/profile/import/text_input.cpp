#include "import/text_input.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/limits.hpp>
#include <pprofkit/profile/text.hpp>

#include <iconv.h>

#include <algorithm>
#include <charconv>

#include "checks.hpp"

namespace pprofkit::profile {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// Ctrl-Z ends files from some Windows tools.
bool is_space(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\f' || letter == '\v' || letter == '\x1a';
}

std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_space(text.front())) {
    text.remove_prefix(1);
  }
  return text;
}

template <typename Number>
bool take_number(std::string_view text, int base, Number& value, std::string_view& rest) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{}) {
    return false;
  }
  rest = text.substr(end - text.data());
  return true;
}

}  // namespace

std::string_view trim_spaces(std::string_view text) {
  while (!text.empty() && is_space(text.back())) {
    text.remove_suffix(1);
  }
  return trim_front(text);
}

std::optional<std::string_view> LineReader::next() {
  while (!rest_.empty()) {
    const std::size_t length =
        std::ranges::find_if(rest_, [](char letter) { return letter == '\n' || letter == '\r'; }) -
        rest_.begin();
    check_limit(length, limits::record_bytes, "bytes in one line");
    line_ = rest_.substr(0, length);
    rest_.remove_prefix(length);
    lacks_line_end_ = rest_.empty();
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    ++number_;
    // Files that were joined with cat have one on a later line too.
    while (line_.starts_with(byte_order_mark)) {
      line_.remove_prefix(byte_order_mark.size());
    }
    starts_with_tab_ = line_.starts_with('\t');
    line_ = trim_spaces(line_);
    if (!line_.empty()) {
      return line_;
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> LineReader::next_record() {
  auto line = next();
  while (line && line->starts_with('#')) {
    line = next();
  }
  return line;
}

void LineReader::fail(std::string_view expected) const {
  const std::string_view quoted = truncate_utf8(line_, 80);
  throw Error("line " + std::to_string(number_) + ": expected " + std::string(expected) + ", but found \"" +
              printable(quoted) + (quoted.size() < line_.size() ? "...\"" : "\"") +
              (rest_.empty() ? "; the file may be cut short" : "; correct or remove that line"));
}

bool Scanner::eat(std::string_view token) {
  const std::string_view text = trim_front(rest_);
  if (!text.starts_with(token)) {
    return false;
  }
  rest_ = text.substr(token.size());
  return true;
}

bool Scanner::integer(std::int64_t& value) {
  return take_number(trim_front(rest_), 10, value, rest_);
}

bool Scanner::hex(std::uint64_t& value) {
  const std::string_view text = trim_front(rest_);
  return take_number(text.starts_with("0x") || text.starts_with("0X") ? text.substr(2) : text, 16, value,
                     rest_);
}

std::string_view Scanner::word() {
  const std::string_view text = trim_front(rest_);
  const std::size_t length = std::ranges::find_if(text, is_space) - text.begin();
  rest_ = text.substr(length);
  return text.substr(0, length);
}

std::optional<std::string> decode_utf16(std::string_view bytes) {
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) {
    return std::nullopt;
  }
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw Error("the text is UTF-16, which this system cannot convert; save it as UTF-8");
  }
  std::string text(bytes.size() / 2 * 3, '\0');
  char* input = const_cast<char*>(bytes.data());
  std::size_t input_left = bytes.size();
  char* output = text.data();
  std::size_t output_left = text.size();
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  if (input_left != 0) {
    throw Error("the file starts like UTF-16 text, but is cut short or is something else");
  }
  text.resize(text.size() - output_left);
  return text;
}

}  // namespace pprofkit::profile
