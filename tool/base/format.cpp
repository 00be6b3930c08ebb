#include "base/format.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

#include <fmt/core.h>

namespace pprofkit::base {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

constexpr std::array<Unit, 7> time_units{
    {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}}};
constexpr std::array<Unit, 5> byte_units{
    {{"B", 1}, {"kB", 0x1p10}, {"MB", 0x1p20}, {"GB", 0x1p30}, {"TB", 0x1p40}}};
constexpr double largest_value = 9e18;

std::string format_scaled(std::int64_t value, std::span<const Unit> units) {
  if (value == 0) {
    return "0";
  }
  const double magnitude = std::abs(static_cast<double>(value));
  std::size_t index = 0;
  while (index + 1 < units.size() && magnitude + units[index].size / 2 >= units[index + 1].size) {
    ++index;
  }
  const double scaled = magnitude / units[index].size;
  const int decimals = index == 0 ? 0 : (scaled < 9.995 ? 1 : 0) + (scaled < 99.95 ? 1 : 0);
  return fmt::format("{}{:.{}f} {}", value < 0 ? "-" : "", scaled, decimals, units[index].name);
}

std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || std::signbit(number)) {
    return std::nullopt;
  }
  text.remove_prefix(end - text.data());
  return number;
}

std::string take_unit(std::string_view& text) {
  text = trim(text);
  std::string unit;
  while (!text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0) {
    unit += static_cast<char>(std::tolower(text[0]));
    text.remove_prefix(1);
  }
  return unit;
}

}  // namespace

std::string format_duration(std::int64_t nanoseconds) {
  return format_scaled(nanoseconds, std::span(time_units).first(4));
}

std::string format_bytes(std::int64_t bytes) {
  return format_scaled(bytes, byte_units);
}

std::string format_count(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::size_t first_digit = count < 0 ? 1 : 0;
  for (std::size_t position = text.size(); position > first_digit + 3; position -= 3) {
    text.insert(position - 3, ",");
  }
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : plural);
}

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  text = trim(text);
  double total = 0;
  bool first = true;
  do {
    const std::optional<double> number = take_number(text);
    std::string name = take_unit(text);
    if (first && name.empty() && text.empty()) {
      name = "s";
    }
    const auto* unit = std::ranges::find(time_units, name, &Unit::name);
    if (!number || unit == time_units.end()) {
      return std::nullopt;
    }
    total += *number * unit->size;
    first = false;
  } while (!text.empty());
  if (total > largest_value) {
    return std::nullopt;
  }
  return std::chrono::nanoseconds(std::llround(total));
}

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  text = trim(text);
  std::optional<double> number = take_number(text);
  const std::string unit = take_unit(text);
  if (!number || !text.empty()) {
    return std::nullopt;
  }
  if (!unit.empty() && unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (power == std::string_view::npos || (!rest.empty() && rest != "b" && rest != "ib")) {
      return std::nullopt;
    }
    *number *= byte_units[power + 1].size;
  }
  return *number > largest_value ? std::nullopt : std::optional<std::int64_t>(std::llround(*number));
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=.,:/@%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (const char c : word) {
    quoted += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  }
  return quoted + "'";
}

std::string shell_join(const std::vector<std::string>& words) {
  std::vector<std::string> quoted(words.size());
  std::ranges::transform(words, quoted.begin(), shell_quote);
  return join(quoted, " ");
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    text += i == 0 ? std::string_view() : separator;
    text += parts[i];
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

}  // namespace pprofkit::base
