#pragma once

#include "core/thread.hpp"
#include "cpu/cpu_timer.hpp"

// Each thread has a timer on its own CPU clock, so a waiting thread is never disturbed. Timers fire on the
// kernel's tick, whatever their period, so a sample carries what the thread has used since its last one.
//
// Where perf events are allowed, a fast timer may also fire between ticks, but only outside the kernel. Each
// of its samples then carries one period, and the ticks that land in the kernel share what is left.
namespace pprofkit::runtime {

// In each process that joins, a child of fork included.
void prepare_cpu_sampler(const shared::Settings& settings);
void reset_cpu_sampler_in_child();

CpuTimer& cpu_timer_of(Thread& thread);

inline CpuTimer* own_cpu_timer() {
  return local.thread != nullptr ? &cpu_timer_of(*local.thread) : nullptr;
}

// Each timer counts against the user's limit on pending signals, so a low one allows few or none. For a
// process that joins, or has changed the limit.
void fit_timers_to_limit(shared::Arena& arena);

// What a thread has used since its last sample.
struct UnsampledCpu {
  std::int64_t ns;
  std::int64_t kernel_ns;  // A part of that, if a fast timer shows it.
  bool is_hidden;          // The signal could not reach the thread, so no sample tells what it did.
};

// Under registry_mutex. The first sample of a new thread carries all that it has used.
void restart_cpu_account(Thread& thread, bool is_new);
UnsampledCpu unsampled_cpu(const shared::Arena& arena, Thread& thread);

void start_cpu_timer(shared::Arena& arena, Thread& thread);
void stop_cpu_timer(Thread& thread);

}  // namespace pprofkit::runtime
