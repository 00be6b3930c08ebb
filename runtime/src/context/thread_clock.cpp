#include "context/thread_clock.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace pprofkit::runtime {
namespace {

// Opening a perf event costs as much as this many readings, so a thread that meters little never does.
constexpr std::uint32_t readings_before_perf_page = 256;
constexpr std::int64_t trusted_ns = 1'000'000;
constexpr std::int64_t calibration_span_ns = 1'000'000;

bool cycle_counter_is_steady() {
#if defined(__x86_64__)
  constexpr unsigned power_management_leaf = 0x80000007;
  constexpr unsigned invariant_tsc = 1U << 8;
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid(power_management_leaf, &unused, &unused, &unused, &features) != 0 &&
         (features & invariant_tsc) != 0;
#else
  return true;
#endif
}

}  // namespace

ThreadClock::Reading ThreadClock::ask_kernel() {
  ++kernel_readings_;
  if (kernel_readings_ == readings_before_perf_page && cycle_counter_is_steady()) {
    page_ = open_perf_page(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  }
  if (page_ == nullptr) {
    return {shared::read_clock(CLOCK_THREAD_CPUTIME_ID), shared::read_clock(CLOCK_MONOTONIC)};
  }
  anchor_lock_ = page_->lock;
  anchor_.cpu_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
  anchor_.wall_ns = shared::read_clock(CLOCK_MONOTONIC);
  anchor_ticks_ = shared::read_cycle_counter();

  // A switch between the two readings would spoil the rate.
  const std::int64_t span_ns = anchor_.wall_ns - calibration_ns_;
  if (span_ns >= calibration_span_ns && page_->lock == anchor_lock_) {
    constexpr std::int64_t longest_span_ns = 1'000'000'000;
    if (span_ns < longest_span_ns && anchor_ticks_ > calibration_ticks_) {
      const std::uint64_t span_ticks = anchor_ticks_ - calibration_ticks_;
      ns_per_tick_ = (static_cast<std::uint64_t>(span_ns) << fraction_bits) / span_ticks;
      ticks_trusted_ = span_ticks * trusted_ns / span_ns;
    }
    if (ticks_trusted_ == 0 || span_ns >= longest_span_ns) {
      calibration_ns_ = anchor_.wall_ns;
      calibration_ticks_ = anchor_ticks_;
    }
  }
  return anchor_;
}

}  // namespace pprofkit::runtime
