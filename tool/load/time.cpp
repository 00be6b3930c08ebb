#include "load/time.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include <array>
#include <ctime>
#include <optional>
#include <string>

#include "base/format.hpp"

namespace pprofkit::load {
namespace {

std::optional<std::int64_t> parse_date(const std::string& text) {
  constexpr std::array layouts{"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M",
                               "%Y-%m-%d %H:%M",    "%Y%m%dT%H%M%S",     "%Y-%m-%d"};
  for (const char* layout : layouts) {
    std::tm fields{};
    const char* rest = strptime(text.c_str(), layout, &fields);
    if (rest == nullptr) {
      continue;
    }
    std::int64_t nanoseconds = 0;
    if (*rest == '.') {
      ++rest;
      for (std::int64_t place = 100'000'000; *rest >= '0' && *rest <= '9'; place /= 10) {
        nanoseconds += (*rest++ - '0') * place;
      }
    }
    std::tm zone{};
    if (*rest != '\0' && std::string_view(rest) != " UTC") {
      rest = strptime(rest, " %z", &zone);
      if (rest == nullptr || *rest != '\0') {
        continue;
      }
    }
    // timegm would turn February 30 into a day in March.
    const int day = fields.tm_mday;
    const std::int64_t seconds = timegm(&fields) - zone.tm_gmtoff;
    if (fields.tm_mday == day && seconds >= 0 && seconds < INT64_MAX / 1'000'000'000) {
      return seconds * 1'000'000'000 + nanoseconds;
    }
  }
  return std::nullopt;
}

}  // namespace

std::int64_t parse_time(std::string_view text, std::int64_t now_unix_ns) {
  if (const auto date = parse_date(std::string(text))) {
    return *date;
  }
  const bool is_unix = text.starts_with('@');
  // A bare number could be either kind.
  const bool has_unit = !text.empty() && text.back() >= 'a';
  const auto span = base::parse_duration(text.substr(is_unix || text.starts_with('-') ? 1 : 0));
  if (span && is_unix != has_unit) {
    return is_unix ? span->count() : now_unix_ns - span->count();
  }
  throw Error(
      "\"" + printable(text) +
      "\" is not a time; give 2026-12-25T07:30:00Z, @1798183800 (Unix seconds) or 15m (that long ago)");
}

}  // namespace pprofkit::load
