#pragma once

#include <pprofkit/profile/profile.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::profile {

struct ParseOptions {
  // In a gperftools CPU profile, pprof takes a caller that nearly all stacks share for a signal handler and
  // removes it, which in a simple program can be main. This keeps such callers.
  bool keep_callers = false;
};

struct ParsedProfile {
  Profile profile;
  std::vector<std::string> warnings;
  // By path, from the memory map. Formats without build ids have no better sign that a binary was replaced.
  std::map<std::string, std::uint64_t> inodes;
};

// Differential folded stacks hold two profiles. `base` is the earlier one, and `profile` the later.
struct ParsedFile : ParsedProfile {
  std::optional<Profile> base{};
};

// Reads a profile in any format, known by its content and gzipped or not: pprof; gperftools' CPU, heap,
// growth, contention and thread profiles, also behind their symbols; jemalloc's heap profiles; Go's text
// profiles; the text of `perf script`; and folded stacks.
// Throws an Error that says what is wrong, and on which line.
ParsedProfile parse_profile(std::string_view bytes, const ParseOptions& options = {});

// The same, but with both profiles of a differential file. `folded_counts` is how many counts end each line
// of folded stacks: 1, 2, or 0 to detect it.
ParsedFile parse_file(std::string_view bytes, const ParseOptions& options = {}, int folded_counts = 0);

}  // namespace pprofkit::profile
