#include "context/hardware_counters.hpp"

#include <atomic>

namespace pprofkit::runtime {
namespace {

constexpr std::uint64_t events[HardwareCounters::count] = {
    PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CACHE_MISSES};

// Threads need not try again what the machine does not have.
std::atomic<bool> missing[HardwareCounters::count];

std::int64_t read_counter([[maybe_unused]] const volatile perf_event_mmap_page& page) {
#if defined(__x86_64__)
  while (true) {
    const std::uint32_t sequence = page.lock;
    const std::uint32_t index = page.index;
    // A counter that shares the hardware with others has missed part of the work.
    if (page.cap_user_rdpmc == 0 || index == 0 || page.time_enabled != page.time_running) {
      return HardwareCounters::unavailable;
    }
    const int unused_bits = 64 - page.pmc_width;
    const auto raw =
        static_cast<std::int64_t>(__builtin_ia32_rdpmc(static_cast<int>(index - 1)) << unused_bits);
    const std::int64_t value = page.offset + (raw >> unused_bits);
    if (page.lock == sequence) {
      return value;
    }
  }
#else
  return HardwareCounters::unavailable;
#endif
}

}  // namespace

void HardwareCounters::read(std::int64_t* values) {
  for (std::size_t index = 0; index < count; ++index) {
    if (!opened_ && !missing[index]) {
      pages_[index] = open_perf_page(PERF_TYPE_HARDWARE, events[index]);
      missing[index] = pages_[index] == nullptr;
    }
    values[index] = pages_[index] != nullptr ? read_counter(*pages_[index]) : unavailable;
  }
  opened_ = true;
}

void HardwareCounters::close() {
  for (const volatile perf_event_mmap_page* page : pages_) {
    close_perf_page(page);
  }
}

}  // namespace pprofkit::runtime
