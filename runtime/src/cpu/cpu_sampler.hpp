#pragma once

#include "core/thread.hpp"
#include "cpu/cpu_timer.hpp"

// Each thread has a timer on its own CPU clock, so a waiting thread is never disturbed. Timers fire on the
// kernel's tick, whatever their period, so a sample carries what the thread has used since its last one.
namespace pprofkit::runtime {

// In each process that joins, a child of fork included.
void prepare_cpu_sampler(const shared::Settings& settings);
void reset_cpu_sampler_in_child();

CpuTimer& cpu_timer_of(Thread& thread);

inline CpuTimer* own_cpu_timer() {
  return local.thread != nullptr ? &cpu_timer_of(*local.thread) : nullptr;
}

// Under registry_mutex. The thread's next sample carries what it uses beyond `cpu_ns`.
void restart_cpu_account(Thread& thread, std::int64_t cpu_ns);
std::int64_t unsampled_cpu(Thread& thread);
void start_cpu_timer(shared::Arena& arena, Thread& thread);
void stop_cpu_timer(Thread& thread);

}  // namespace pprofkit::runtime
