#include "cli/command.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/format.hpp"

namespace pprofkit::cli {
namespace {

[[noreturn]] void refuse(const std::string& text, const std::string& expected) {
  throw Error("expected " + expected + ", not '" + text + "'");
}

template <typename Number>
void read_number(const std::string& text, Number& value, const std::string& expected) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::result_out_of_range) {
    throw Error("'" + text + "' is out of range");
  }
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) {
    refuse(text, expected);
  }
}

}  // namespace

void read_value(const std::string& text, bool& value) {
  const auto is_one_of = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words,
                               [&](const char* word) { return ::strcasecmp(word, text.c_str()) == 0; });
  };
  value = is_one_of({"1", "t", "true", "yes", "on"});
  if (!value && !is_one_of({"0", "f", "false", "no", "off"})) {
    refuse(text, "true or false");
  }
}

void read_value(const std::string& text, int& value) {
  read_number(text, value, "a whole number");
}

void read_value(const std::string& text, std::int64_t& value) {
  read_number(text, value, "a whole number");
}

void read_value(const std::string& text, double& value) {
  read_number(text, value, "a number");
}

void read_value(const std::string& text, std::string& value) {
  value = text;
}

void read_value(const std::string& text, std::filesystem::path& value) {
  if (text.empty()) {
    refuse(text, "a path");
  }
  value = text;
}

void read_value(const std::string& text, std::chrono::nanoseconds& value) {
  const auto duration = base::parse_duration(text);
  if (!duration) {
    refuse(text, "a duration such as 30, 500ms, 10s, 5m or 2h");
  }
  value = *duration;
}

Target bytes_target(std::int64_t* bytes) {
  return [bytes](const std::string& text) {
    const auto size = base::parse_bytes(text);
    if (!size) {
      refuse(text, "a size such as 4096, 512kB or 2GB");
    }
    *bytes = *size;
  };
}

}  // namespace pprofkit::cli
