#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::base {

// Three significant digits: "0", "850 ns", "1.25 ms", "12.0 s".
std::string format_duration(std::int64_t nanoseconds);
// Powers of 1024, as in pprof: "512 B", "1.50 kB", "120 MB".
std::string format_bytes(std::int64_t bytes);
// "1,234,567"
std::string format_count(std::int64_t count);
// "1 sample", "2,000 samples"
std::string counted(std::int64_t count, std::string_view noun);

// A number with ns, us, ms, s, m, h or d, or several as in "1h30m". A bare number is seconds.
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);
// A number with B, kB, MB, GB or TB (powers of 1024; also K or KiB; any case). A bare number is bytes.
std::optional<std::int64_t> parse_bytes(std::string_view text);

// For a POSIX shell; quotes only where needed.
std::string shell_quote(std::string_view word);
std::string shell_join(const std::vector<std::string>& words);

// Keeps empty parts, but an empty text has none.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);

}  // namespace pprofkit::base
