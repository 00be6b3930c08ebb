#pragma once

#include <cstdint>
#include <vector>

#include "trace/activity.hpp"
#include "trace/event.hpp"

namespace pprofkit::trace {

// What the parts of the writer know of a thread. Numbers are the file's, not the dictionary's.
struct WrittenThread {
  std::uint32_t index = 0;
  ThreadInfo info;
  std::uint64_t process_track = 0;
  Span life;
  // Its CPU use that is not yet written as counters, and the moment from which that counts.
  std::vector<CpuStep> steps;
  std::int64_t steps_begin = INT64_MIN;
  std::uint64_t running_track = 0;
};

}  // namespace pprofkit::trace
