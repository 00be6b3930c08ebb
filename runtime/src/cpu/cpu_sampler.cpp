#include "cpu/cpu_sampler.hpp"

#include <sys/resource.h>

#include <csignal>
#include <utility>

#include "context/labels.hpp"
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
  std::int64_t
      expected_user_ns;  // What CpuClock::user_ticks could have reached with a signal for every tick.
  CpuTimer timer;
};

std::atomic<std::int64_t> max_timers;

ThreadCpu& cpu_of(Thread& thread) {
  return inside<ThreadCpu>(&thread.cpu);
}

std::int64_t read_user_ticks(const Thread& thread) {
  return shared::read_clock(thread_cpu_clock(thread.tid, CpuClock::user_ticks));
}

// A tick that finds the thread outside the kernel brings the signal at once, unless that is blocked. Then it
// comes late, wherever the mask is next changed, and that place has not used the time.
bool came_late(const shared::Arena& arena, Thread& thread, const ucontext_t& context) {
  const std::int64_t user_ns = read_user_ticks(thread);
  const std::int64_t excess_ns = user_ns - std::exchange(cpu_of(thread).expected_user_ns, user_ns);
  const std::int64_t half_tick_ns = arena.settings.tick_ns / 2;
  // The runtime blocks signals too, but only within the function that the sample then shows.
  return excess_ns > half_tick_ns ||
         (excess_ns > -half_tick_ns && !local.busy.load(relaxed) && has_just_set_signal_mask(context));
}

void take_sample(shared::Arena& arena, Thread& thread, const ucontext_t& context) {
  ThreadCpu& cpu = cpu_of(thread);
  cpu.expected_user_ns += arena.settings.tick_ns;
  cpu.ns_until_sample -= arena.settings.tick_ns;
  if (cpu.ns_until_sample >= 0) {
    return;
  }
  cpu.ns_until_sample += arena.settings.cpu_period_ns;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const bool slept = std::exchange(cpu.sampled_sleeps, usage.ru_nvcsw) != usage.ru_nvcsw;
  const std::int64_t cpu_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
  const bool is_late = came_late(arena, thread, context);
  settle_states_from_signal(arena, thread);
  if (arena.paused()) {
    cpu.sampled_ns = cpu_ns;
    return;
  }
  const Stack stack = is_late ? Stack() : capture_interrupted_stack(arena, thread, context);
  refresh_thread_name(thread);
  // The time of a sample that finds no room goes to the next one.
  if (!thread.samples.write_sample(arena, Priority::sample, shared::RecordType::cpu_sample,
                                   {.thread_slot = slot_number(arena, thread),
                                    .amount = cpu_ns - cpu.sampled_ns,
                                    .labels = is_late ? no_labels : thread.labels,
                                    .frames = stack.data(),
                                    .frame_count = stack.size(),
                                    .slept = slept && !is_late})) {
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

void fit_timers_to_limit(shared::Arena& arena) {
  constexpr std::int64_t left_to_program = 256;
  const auto limit =
      static_cast<std::int64_t>(std::min<rlim_t>(shared::own_limit(RLIMIT_SIGPENDING), INT32_MAX));
  max_timers = (limit - left_to_program) / 2;
  for (int count = arena.live_threads > max_timers ? stop_all_timers() : 0; count > 0; --count) {
    arena.count(shared::Drop::threads);
  }
}

void restart_cpu_account(Thread& thread, bool is_new) {
  cpu_of(thread).sampled_ns = is_new ? 0 : read_thread_cpu(thread.tid);
  cpu_of(thread).expected_user_ns = is_new ? 0 : read_user_ticks(thread);
}

UnsampledCpu unsampled_cpu(const shared::Arena& arena, Thread& thread) {
  const ThreadCpu& cpu = cpu_of(thread);
  const std::int64_t ns = read_thread_cpu(thread.tid) - cpu.sampled_ns;
  // A tick or two may have come since the recording or the thread began to end.
  const std::int64_t slack_ns = arena.settings.tick_ns * 5 / 2;
  return {ns, arena.settings.cpu_period_ns != 0 && ns > slack_ns &&
                  read_user_ticks(thread) - cpu.expected_user_ns > slack_ns};
}

void start_cpu_timer(shared::Arena& arena, Thread& thread) {
  ThreadCpu& cpu = cpu_of(thread);
  if (arena.settings.cpu_period_ns == 0 || thread.slot == nullptr) {
    return;
  }
  if (arena.live_threads > max_timers || !start_timer(cpu.timer, thread.tid)) {
    arena.count(shared::Drop::threads);
  }
}

void stop_cpu_timer(Thread& thread) {
  stop_timer(cpu_timer_of(thread));
}

}  // namespace pprofkit::runtime
