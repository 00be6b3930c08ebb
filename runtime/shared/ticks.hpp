#pragma once

#include <cstdint>
#include <ctime>

namespace pprofkit::shared {

inline std::int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// The processor's own counter, which costs half of what clock_gettime does.
inline std::uint64_t read_cycle_counter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  std::uint64_t value = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(value));
  return value;
#else
#error "pprofkit supports x86-64 and aarch64"
#endif
}

// The time in records. The recorder chooses the source, and converts it to CLOCK_MONOTONIC.
inline std::uint64_t read_ticks(bool use_cycle_counter) {
  return use_cycle_counter ? read_cycle_counter() : static_cast<std::uint64_t>(read_clock(CLOCK_MONOTONIC));
}

// The processor would otherwise read its counter ahead of the loads that come before.
inline std::uint64_t read_ticks_in_order(bool use_cycle_counter) {
#if defined(__x86_64__)
  __builtin_ia32_lfence();
#else
  asm volatile("dsb ishld\n\tisb" : : : "memory");
#endif
  return read_ticks(use_cycle_counter);
}

}  // namespace pprofkit::shared
