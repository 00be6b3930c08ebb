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
  // How many counts end each line of folded stacks: 1, 2, or 0 to tell by the file.
  int folded_counts = 0;
};

struct ParsedProfile {
  Profile profile;
  std::vector<std::string> warnings;
  // By path, from the memory map. Formats without build ids have no better sign that a binary was replaced.
  std::map<std::string, std::uint64_t> inodes;
  // Differential folded stacks hold two profiles. This is the earlier one, and `profile` the later.
  std::optional<Profile> base{};
};

// Reads a profile in any format, known by its content and gzipped or not: pprof; gperftools' CPU, heap,
// growth, contention and thread profiles, also behind their symbols; jemalloc's heap profiles; Go's text
// profiles; the text of `perf script`; and folded stacks.
// Throws an Error that says what is wrong, and on which line.
ParsedProfile parse_profile(std::string_view bytes, const ParseOptions& options = {});

}  // namespace pprofkit::profile
