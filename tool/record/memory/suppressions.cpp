#include "record/memory/suppressions.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <re2/re2.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"

namespace pprofkit::record {
namespace {

std::string suppression_as_regex(std::string_view pattern) {
  const bool is_at_start = pattern.starts_with('^');
  pattern.remove_prefix(is_at_start ? 1 : 0);
  const bool is_at_end = pattern.ends_with('$');
  pattern.remove_suffix(is_at_end ? 1 : 0);
  std::vector<std::string> parts = base::split(pattern, '*');
  for (std::string& part : parts) {
    part = RE2::QuoteMeta(part);
  }
  return (is_at_start ? "^" : "") + base::join(parts, ".*") + (is_at_end ? "$" : "");
}

}  // namespace

Suppressions::Suppressions(const std::filesystem::path& file) {
  constexpr std::size_t largest_file = 1 << 20;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  constexpr std::string_view prefix = "leak:";
  std::string text = file.empty() ? "" : read_file(file, largest_file);
  text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  RE2::GlobalReplace(&text, RE2("\r\n?", RE2::Latin1), "\n");
  int number = 0;
  for (const std::string& whole_line : base::split(text, '\n')) {
    ++number;
    const std::string_view line = base::trim(whole_line);
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    const std::string_view pattern = line.starts_with(prefix) ? base::trim(line.substr(prefix.size())) : "";
    if (pattern.empty() || !is_valid_utf8(line)) {
      throw Error(fmt::format(
          "{}:{}: '{}' is not a suppression. Write leak:NAME in UTF-8, with the name of a function, a source "
          "file or a library.",
          file.string(), number, printable(truncate_utf8(line, 80))));
    }
    const std::string place = fmt::format("{}:{}", file.string(), number);
    rules_.push_back({profile::Pattern(suppression_as_regex(pattern), place), place});
  }
}

bool Suppressions::matches(std::string_view name) {
  bool found = false;
  for (Rule& rule : rules_) {
    if (!name.empty() && rule.pattern.is_found_in(name)) {
      found = rule.was_used = true;
    }
  }
  return found;
}

std::vector<std::string> Suppressions::unused() const {
  std::vector<std::string> places;
  for (const Rule& rule : rules_) {
    if (!rule.was_used) {
      places.push_back(rule.place);
    }
  }
  return places;
}

}  // namespace pprofkit::record
