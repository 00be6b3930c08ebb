#include "cpu/cpu_sampler.hpp"

#include <sys/resource.h>

#include <csignal>
#include <utility>

#include "context/states.hpp"
#include "core/session.hpp"
#include "cpu/sampling_signal.hpp"
#include "unwind/side_stack.hpp"
#include "unwind/unwinder.hpp"

namespace pprofkit::runtime {
namespace {

// This folder's part of a thread.
struct ThreadCpu {
  std::int64_t sampled_ns;
  std::int64_t ns_until_sample;
  long sampled_sleeps;
  CpuTimer timer;
};

ThreadCpu& cpu_of(Thread& thread) {
  return inside<ThreadCpu>(&thread.cpu);
}

void take_sample(shared::Arena& arena, Thread& thread, const ucontext_t& context) {
  ThreadCpu& cpu = cpu_of(thread);
  cpu.ns_until_sample -= arena.settings.tick_ns;
  if (cpu.ns_until_sample >= 0) {
    return;
  }
  cpu.ns_until_sample += arena.settings.cpu_period_ns;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const bool slept = std::exchange(cpu.sampled_sleeps, usage.ru_nvcsw) != usage.ru_nvcsw;
  const std::int64_t cpu_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
  settle_states_from_signal(arena, thread);
  if (arena.paused()) {
    cpu.sampled_ns = cpu_ns;
    return;
  }
  const Stack stack = capture_interrupted_stack(arena, thread, context);
  refresh_thread_name(thread);
  // The time of a sample that finds no room goes to the next one.
  if (!thread.samples.write_sample(arena, Priority::sample, shared::RecordType::cpu_sample,
                                   {.thread_slot = slot_number(arena, thread),
                                    .amount = cpu_ns - cpu.sampled_ns,
                                    .labels = thread.labels,
                                    .frames = stack.data(),
                                    .frame_count = stack.size(),
                                    .slept = slept})) {
    arena.count(shared::Drop::cpu_samples_postponed);
    return;
  }
  cpu.sampled_ns = cpu_ns;
  count_if_cut(arena, stack);
}

void handle_signal(int number, siginfo_t* info, void* context) {
  if (!is_from_timer(*info)) {
    pass_signal_on(number, info, context);
    return;
  }
  Thread* thread = local.thread;
  if (thread == nullptr) {
    return;
  }
  const KeepErrno keep_errno;
  thread->sampling.store(true, relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  shared::Arena* arena = current_arena();
  if (arena != nullptr && thread->slot != nullptr && arena->settings.cpu_period_ns != 0) {
    run_on_side_stack(*thread, [&] { take_sample(*arena, *thread, *static_cast<ucontext_t*>(context)); });
  }
  thread->sampling.store(false, std::memory_order_release);
}

}  // namespace

void prepare_cpu_sampler(const shared::Settings& settings) {
  if (settings.cpu_period_ns != 0) {
    take_sampling_signal(settings.signal, handle_signal);
  }
}

void reset_cpu_sampler_in_child() {
  reset_sampling_signal_in_child();
  forget_timers_in_child();
  if (Thread* thread = local.thread) {
    const bool suspended = cpu_timer_of(*thread).suspended;
    thread->cpu = {};
    cpu_timer_of(*thread).suspended = suspended;
  }
}

CpuTimer& cpu_timer_of(Thread& thread) {
  return cpu_of(thread).timer;
}

void restart_cpu_account(Thread& thread, std::int64_t cpu_ns) {
  cpu_of(thread).sampled_ns = cpu_ns;
}

std::int64_t unsampled_cpu(Thread& thread) {
  return read_thread_cpu(thread.tid) - cpu_of(thread).sampled_ns;
}

void start_cpu_timer(shared::Arena& arena, Thread& thread) {
  ThreadCpu& cpu = cpu_of(thread);
  if (arena.settings.cpu_period_ns == 0 || thread.slot == nullptr) {
    return;
  }
  if (!start_timer(cpu.timer, thread.tid)) {
    arena.count(shared::Drop::threads);
  }
}

void stop_cpu_timer(Thread& thread) {
  stop_timer(cpu_timer_of(thread));
}

}  // namespace pprofkit::runtime
