#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

namespace pprofkit::exports {

// The server takes two profiles with the same series and millisecond for copies of one.
inline constexpr std::int64_t piece_spacing_ns = 1'000'000;

inline constexpr std::size_t max_samples = 16'000;

// Shortens what the server would cut at the wrong end.
void limit_strings_and_depth(profile::Profile& profile);

struct Piece {
  std::string pprof;  // Not compressed.
  std::int64_t time_nanos = 0;
};

// Cuts a profile into pieces within Pyroscope's limits on samples, size, stack depth and string length.
// Together they have the profile's totals. A profile with no samples has no pieces.
std::vector<Piece> cut_into_pieces(profile::Profile profile);

}  // namespace pprofkit::exports
