#pragma once

#include <cstdint>
#include <string_view>

namespace pprofkit::load {

// "2026-12-25T07:33:00Z" or a start of it, in UTC unless it ends in an offset; "@1798183980", in Unix
// seconds; or "15m", meaning that long before `now`. Throws Error for anything else.
std::int64_t parse_time(std::string_view text, std::int64_t now_unix_ns);

}  // namespace pprofkit::load
