#pragma once

#include "core/thread.hpp"

// Each thread has a timer on its own CPU clock, so a waiting thread is never disturbed. Timers fire on the
// kernel's tick, whatever their period, so a sample carries what the thread has used since its last one.
namespace pprofkit::runtime {

void prepare_cpu_sampler();

// Under registry_mutex. The thread's next sample carries what it uses beyond `cpu_ns`.
void restart_cpu_account(Thread& thread, std::int64_t cpu_ns);
std::int64_t unsampled_cpu(Thread& thread);
void start_cpu_timer(shared::Arena& arena, Thread& thread);
void stop_cpu_timer(Thread& thread);

}  // namespace pprofkit::runtime
