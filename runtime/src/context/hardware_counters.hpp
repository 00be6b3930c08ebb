#pragma once

#include <cstddef>

#include "core/perf_page.hpp"

namespace pprofkit::runtime {

// The calling thread's cycles, instructions and cache misses in user mode, in that order.
class HardwareCounters {
 public:
  static constexpr std::size_t count = 3;
  static constexpr std::int64_t unavailable = -1;

  void read(std::int64_t* values);
  void close();

 private:
  bool opened_;
  const volatile perf_event_mmap_page* pages_[count];
};

}  // namespace pprofkit::runtime
