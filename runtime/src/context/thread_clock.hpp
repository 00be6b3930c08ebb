#pragma once

#include "core/perf_page.hpp"
#include "shared/ticks.hpp"

namespace pprofkit::runtime {

// The calling thread's CPU and wall time, mostly with no system call.
//
// The kernel changes the `lock` word of a mapped perf event whenever it schedules the thread in. While that
// word stands still the thread has been running, so both clocks have advanced as the cycle counter has. The
// kernel is asked again after a millisecond all the same, since it does not count time stolen by a
// hypervisor.
class ThreadClock {
 public:
  struct Reading {
    std::int64_t cpu_ns;
    std::int64_t wall_ns;
  };

  Reading read() {
    if (ticks_trusted_ != 0) {
      const std::uint64_t elapsed = shared::read_cycle_counter() - anchor_ticks_;
      if (page_->lock == anchor_lock_ && elapsed < ticks_trusted_) [[likely]] {
        const auto elapsed_ns = static_cast<std::int64_t>(elapsed * ns_per_tick_ >> fraction_bits);
        return {anchor_.cpu_ns + elapsed_ns, anchor_.wall_ns + elapsed_ns};
      }
    }
    return ask_kernel();
  }

  void close() { close_perf_page(page_); }

 private:
  static constexpr int fraction_bits = 24;

  Reading ask_kernel();

  const volatile perf_event_mmap_page* page_;
  std::uint64_t ticks_trusted_;
  std::uint64_t ns_per_tick_;
  std::uint64_t anchor_ticks_;
  std::uint32_t anchor_lock_;
  std::uint64_t kernel_readings_;
  Reading anchor_;
  std::uint64_t calibration_ticks_;
  std::int64_t calibration_ns_;
};

}  // namespace pprofkit::runtime
