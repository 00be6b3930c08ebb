#pragma once

// What this machine offers beyond sampling at the kernel's tick.
namespace pprofkit::record {

inline constexpr int max_frequency_hz = 10'000;

// Whether the kernel counts a thread's time by ticks, which shows whether each one landed in the kernel.
bool ticks_tell_kernel_time();

// The highest rate at which a perf event, if there can be one, gives all its samples.
int highest_perf_frequency();

// The highest rate of samples between ticks, or 0 if there can be none.
int highest_fast_frequency();

}  // namespace pprofkit::record
