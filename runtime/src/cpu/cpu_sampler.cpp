#include "cpu/cpu_sampler.hpp"

#include <sys/resource.h>

#include <csignal>
#include <utility>

#include "context/labels.hpp"
#include "context/states.hpp"
#include "core/session.hpp"
#include "cpu/fast_rate.hpp"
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
  // What CpuClock::user_ticks could have reached with a signal for every tick.
  std::int64_t expected_user_ns;
  std::int64_t kernel_ticks_ns;  // As of the last signal.
  std::int64_t asked_fast_period_ns;
  // How many more ticks outside the kernel may pass without a fast sample, before ticks carry all the time
  // again.
  int fast_credit;
  CpuTimer timer;
};

constexpr int full_fast_credit = 8;

std::atomic<std::int64_t> max_timers;

ThreadCpu& cpu_of(Thread& thread) {
  return inside<ThreadCpu>(&thread.cpu);
}

std::int64_t read_user_ticks(const Thread& thread) {
  return shared::read_clock(thread_cpu_clock(thread.tid, CpuClock::user_ticks));
}

// The length of the ticks that have found the thread in the kernel since the last call.
std::int64_t take_kernel_ticks(Thread& thread) {
  const std::int64_t user_ns = read_user_ticks(thread);
  const std::int64_t ns = shared::read_clock(thread_cpu_clock(thread.tid, CpuClock::all_ticks)) - user_ns;
  return ns - std::exchange(cpu_of(thread).kernel_ticks_ns, ns);
}

// The part of a thread's unsampled time that its fast timer would have sampled by now, had it been outside
// the kernel.
std::int64_t kernel_part(const ThreadCpu& cpu, std::int64_t unsampled_ns) {
  return cpu.fast_credit > 0 ? std::max(unsampled_ns - cpu.asked_fast_period_ns, 0L) : 0;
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

// With no context it has no stack. The time of a sample that finds no room goes to the next one.
void write_cpu_sample(shared::Arena& arena, Thread& thread, const ucontext_t* context, std::int64_t ns,
                      std::int64_t interval_ns, shared::CpuTraits traits) {
  if (!arena.paused()) {
    const Stack stack = context != nullptr ? capture_interrupted_stack(arena, thread, *context) : Stack();
    if (!thread.samples.write_sample(arena, Priority::sample, shared::RecordType::cpu_sample,
                                     {.thread_slot = slot_number(arena, thread),
                                      .amount = ns,
                                      .labels = context != nullptr ? thread.labels : no_labels,
                                      .frames = stack.data(),
                                      .frame_count = stack.size(),
                                      .interval = static_cast<std::uint32_t>(std::min(interval_ns, 1L << 31)),
                                      .traits = traits})) {
      arena.count(shared::Drop::cpu_samples_postponed);
      return;
    }
    count_if_cut(arena, stack);
  }
  cpu_of(thread).sampled_ns += ns;
}

// The budget is kept for the time that is recorded.
void follow_fast_rate(shared::Arena& arena, ThreadCpu& cpu) {
  const std::int64_t wanted_ns = wanted_fast_period(arena);
  if (wanted_ns != cpu.asked_fast_period_ns && !(arena.paused() && cpu.asked_fast_period_ns == 0) &&
      set_fast_period(cpu.timer, wanted_ns)) {
    cpu.asked_fast_period_ns = wanted_ns;
    spend_fast_budget(arena, cpu.timer.fast_period_ns != 0 ? fast_timer_cost_ns : 0);
  }
}

void take_fast_sample(shared::Arena& arena, Thread& thread, const ucontext_t& context) {
  ThreadCpu& cpu = cpu_of(thread);
  const std::int64_t period_ns = cpu.timer.fast_period_ns;
  if (period_ns == 0) {
    return;
  }
  const std::int64_t unsampled_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu.sampled_ns;
  const bool is_late = !local.busy.load(relaxed) && has_just_set_signal_mask(context);
  const std::int64_t ns = is_late ? unsampled_ns : std::min(unsampled_ns, period_ns);
  cpu.fast_credit = full_fast_credit;
  refresh_thread_name(thread);
  write_cpu_sample(arena, thread, is_late ? nullptr : &context, ns, period_ns, {.between_ticks = true});
  spend_fast_budget(arena, ns);
  // A tick in the program's own system call has had its signal. These fell in the delivery of this one.
  take_kernel_ticks(thread);
}

void take_tick_sample(shared::Arena& arena, Thread& thread, const ucontext_t& context) {
  ThreadCpu& cpu = cpu_of(thread);
  const shared::Settings& settings = arena.settings;
  const std::int64_t kernel_ticks_ns = take_kernel_ticks(thread);
  cpu.expected_user_ns += settings.tick_ns;
  cpu.ns_until_sample -= settings.tick_ns;
  if (cpu.ns_until_sample >= 0) {
    return;
  }
  cpu.ns_until_sample += settings.cpu_period_ns;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const bool slept = std::exchange(cpu.sampled_sleeps, usage.ru_nvcsw) != usage.ru_nvcsw;
  const std::int64_t cpu_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
  const std::int64_t unsampled_ns = cpu_ns - cpu.sampled_ns;
  const bool is_late = came_late(arena, thread, context);
  const bool in_kernel = settings.tells_kernel && kernel_ticks_ns > settings.tick_ns / 2;
  const std::int64_t interval_ns = std::max(settings.cpu_period_ns, kernel_ticks_ns);
  cpu.fast_credit = cpu.timer.fast_period_ns != 0 ? cpu.fast_credit : 0;
  settle_states_from_signal(arena, thread);
  refresh_thread_name(thread);

  if (is_late) {
    write_cpu_sample(arena, thread, nullptr, unsampled_ns, interval_ns, {});
  } else if (cpu.fast_credit == 0) {
    write_cpu_sample(arena, thread, &context, unsampled_ns, interval_ns,
                     {.after_sleep = slept, .in_kernel = in_kernel});
  } else if (in_kernel || settings.wall) {
    write_cpu_sample(arena, thread, &context, in_kernel ? kernel_part(cpu, unsampled_ns) : 0, interval_ns,
                     {.in_kernel = in_kernel, .beside_fast = true});
  }
  cpu.fast_credit -= cpu.fast_credit > 0 && !in_kernel ? 1 : 0;

  if (cpu.asked_fast_period_ns != 0) {
    spend_fast_budget(arena, in_kernel ? interval_ns : 0);
    if (const std::int64_t rest_ns = kernel_part(cpu, cpu_ns - cpu.sampled_ns);
        rest_ns != 0 && wanted_fast_period(arena) == 0) {
      write_cpu_sample(arena, thread, nullptr, rest_ns, 0, {.in_kernel = true, .beside_fast = true});
    }
  }
  follow_fast_rate(arena, cpu);
}

void handle_signal(int number, siginfo_t* info, void* context) {
  const bool is_fast = is_from_fast_timer(*info);
  if (!is_fast && !is_from_timer(*info)) {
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
    run_on_side_stack(*thread, [&] {
      (is_fast ? take_fast_sample : take_tick_sample)(*arena, *thread, *static_cast<ucontext_t*>(context));
    });
  } else if (is_fast) {
    // Its recorder has died.
    set_fast_period(cpu_of(*thread).timer, 0);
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
  ThreadCpu& cpu = cpu_of(thread);
  cpu.asked_fast_period_ns = 0;
  cpu.fast_credit = 0;
  if (!is_new) {
    cpu.sampled_ns = read_thread_cpu(thread.tid);
    cpu.expected_user_ns = read_user_ticks(thread);
    take_kernel_ticks(thread);
  }
}

UnsampledCpu unsampled_cpu(const shared::Arena& arena, Thread& thread) {
  const ThreadCpu& cpu = cpu_of(thread);
  const std::int64_t ns = read_thread_cpu(thread.tid) - cpu.sampled_ns;
  // A tick or two may have come since the recording or the thread began to end.
  const std::int64_t slack_ns = arena.settings.tick_ns * 5 / 2;
  return {ns, kernel_part(cpu, ns),
          arena.settings.cpu_period_ns != 0 && ns > slack_ns &&
              read_user_ticks(thread) - cpu.expected_user_ns > slack_ns};
}

void start_cpu_timer(shared::Arena& arena, Thread& thread) {
  ThreadCpu& cpu = cpu_of(thread);
  if (arena.settings.cpu_period_ns == 0 || thread.slot == nullptr) {
    return;
  }
  if (arena.live_threads > max_timers || !start_timer(cpu.timer, thread.tid)) {
    arena.count(shared::Drop::threads);
  } else if (thread.local == &local && wanted_fast_period(arena) != 0) {
    // Any other thread does this at its first tick.
    const SignalsBlocked blocked;
    follow_fast_rate(arena, cpu);
  }
}

void stop_cpu_timer(Thread& thread) {
  stop_timer(cpu_timer_of(thread));
}

}  // namespace pprofkit::runtime
