#pragma once

#include <pprofkit/profile/builder.hpp>

#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/perf_lines.hpp"

namespace pprofkit::profile {

bool is_in_kernel(const PerfFrame& frame);

// Turns perf's frames into locations. A location gets an address only if an mmap event says where in its file
// that is, so that no other instruction's line can be shown for it. The text must outlive this.
class PerfStacks {
 public:
  explicit PerfStacks(Builder& builder) : builder_(builder) {}

  void add_map(const PerfMap& map);
  // Leaf first. The result is valid until the next call.
  std::span<const LocationId> stack_of(std::span<const PerfFrame> frames, std::string_view pid,
                                       bool is_chain);
  // Puts the main program's mapping first.
  void finish();

 private:
  struct Place {
    const PerfMap* map = nullptr;
    std::uint64_t offset = 0;  // In the file.
  };

  struct File {
    std::map<std::pair<std::string_view, std::uint64_t>, PerfMap> by_process_and_start;
    std::map<std::uint64_t, PerfMap> by_start;
    std::map<std::uint64_t, PerfMap> by_offset;
  };

  Place place_of(const PerfFrame& frame, std::string_view pid, bool is_chain);
  Line line_of(const PerfFrame& frame);

  Builder& builder_;
  std::unordered_map<std::string_view, File> files_;
  // In a call chain, some versions of perf print offsets in the file, and others addresses in the process.
  std::optional<bool> chains_have_offsets_;
  std::vector<LocationId> stack_;
  Location location_;
};

}  // namespace pprofkit::profile
