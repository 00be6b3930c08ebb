#pragma once

#include <functional>

#include "record/memory/layout.hpp"
#include "record/outside/stopped_threads.hpp"

namespace pprofkit::record {

enum class Reach : std::uint8_t { leaked, leaked_indirectly, suppressed, reachable };

struct LeakScanRules {
  std::function<bool(const Block&)> is_root;
  std::function<bool(const Block&)> is_suppressed;
};

struct JudgedBlock {
  const Block* block;
  std::uint64_t bytes;  // Without those of the pool blocks in it.
  Reach reach;
};

// Follows every pointer from the static data, the stacks, the registers and the mapped memory of a process
// whose threads all stand still. Any aligned word that points into a block counts as a pointer.
// Nothing if its memory cannot be read.
std::optional<std::vector<JudgedBlock>> scan_for_leaks(pid_t pid, const Layout& layout,
                                                       const AddressSpace& space,
                                                       std::span<const ThreadRegisters> threads,
                                                       const LeakScanRules& rules);

}  // namespace pprofkit::record
