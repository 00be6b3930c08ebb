#include <pprofkit/profile/text.hpp>

#include <utf8.h>

namespace pprofkit {
namespace {

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

void append_escaped(std::string& text, unsigned char code) {
  constexpr std::string_view digits = "0123456789abcdef";
  if (code == '\n') {
    text += "\\n";
  } else if (code == '\t') {
    text += "\\t";
  } else {
    text += "\\x";
    text += digits[code >> 4];
    text += digits[code & 0xf];
  }
}

}  // namespace

bool is_valid_utf8(std::string_view text) {
  return utf8::is_valid(text.begin(), text.end());
}

std::string make_valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (true) {
    const std::size_t valid = utf8::find_invalid(text.begin(), text.end()) - text.begin();
    result += text.substr(0, valid);
    if (valid == text.size()) {
      return result;
    }
    result += "\xef\xbf\xbd";
    text.remove_prefix(valid + 1);
  }
}

std::string_view truncate_utf8(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) {
    return text;
  }
  std::size_t size = max_bytes;
  while (size > 0 && max_bytes - size < 3 && is_continuation(text[size])) {
    --size;
  }
  return text.substr(0, size);
}

std::string printable(std::string_view text) {
  const std::string valid = make_valid_utf8(text);
  std::string result;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    const bool starts_c1_control = byte == 0xc2 && static_cast<unsigned char>(valid[i + 1]) < 0xa0;
    if (starts_c1_control) {
      append_escaped(result, valid[++i]);
    } else if (byte < 0x20 || byte == 0x7f) {
      append_escaped(result, byte);
    } else {
      result += valid[i];
    }
  }
  return result;
}

}  // namespace pprofkit
