// What the hooks of signals, waits and mappings do, for a program that makes its system calls through
// syscall().

#include <sys/syscall.h>

#include "cpu/cpu_sampler.hpp"
#include "cpu/sampling_signal.hpp"
#include "heap/mappings.hpp"
#include "interpose/known_waits.hpp"

namespace pprofkit::runtime {
namespace {

__attribute__((noinline)) long set_action(long number, long action, long earlier, long mask_size) {
  const int signal_number = static_cast<int>(number);
  yield_signals(mask_of(signal_number));
  if (signal_number == reserved_signal && mask_size == sizeof(SignalMask) &&
      exchange_reserved_action(reinterpret_cast<const KernelAction*>(action),
                               reinterpret_cast<KernelAction*>(earlier))) {
    return 0;
  }
  return next_syscall.get()(SYS_rt_sigaction, number, action, earlier, mask_size, 0, 0);
}

// The set is left to the kernel to read: unwinders use this call to learn whether an address is readable.
__attribute__((noinline)) long change_mask(long how, long set, long earlier, long mask_size) {
  const bool may_change = set != 0 && static_cast<unsigned>(how) <= SIG_SETMASK;
  if (may_change) {
    expect_mask_change(own_cpu_timer());
  }
  const long result = next_syscall.get()(SYS_rt_sigprocmask, how, set, earlier, mask_size, 0, 0);
  if (may_change) {
    follow_own_mask(own_cpu_timer());
  }
  return result;
}

// Futures, latches and atomic waits are made of these.
__attribute__((noinline)) long watch_futex(long word, long operation, long value, long time, long other,
                                           long mask) {
  const auto call = [=] { return next_syscall.call(SYS_futex, word, operation, value, time, other, mask); };
  const auto* condition = reinterpret_cast<const void*>(word);
  const long command = operation & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
    note_signal(condition);
  }
  Thread* thread = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ? thread_in_watched_task() : nullptr;
  return thread != nullptr ? time_condition_wait(*thread, condition, call) : call();
}

}  // namespace

// Like the C library's, it takes six arguments whatever the caller has passed.
PPROFKIT_EXPORT long pprofkit_before_syscall(long, long, long, long, long, long, long) asm("syscall");

long pprofkit_before_syscall(long call, long first, long second, long third, long fourth, long fifth,
                             long sixth) {
  switch (call) {
    case SYS_rt_sigaction:
      return set_action(first, second, third, fourth);
    case SYS_rt_sigprocmask:
      return change_mask(first, second, third, fourth);
    case SYS_futex:
      if (waits_are_watched.load(relaxed) && !local.busy.load(relaxed)) {
        return watch_futex(first, second, third, fourth, fifth, sixth);
      }
      break;
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
      return map_by_syscall(call, first, second, third, fourth, fifth, sixth);
    case SYS_sigaltstack:
      return sigaltstack(reinterpret_cast<const stack_t*>(first), reinterpret_cast<stack_t*>(second));
    case SYS_kill:
    case SYS_tkill:
    case SYS_rt_sigqueueinfo:
    case SYS_pidfd_send_signal:
      yield_signals(mask_of(static_cast<int>(second)));
      break;
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo:
      yield_signals(mask_of(static_cast<int>(third)));
      break;
    default:
      break;
  }
  return next_syscall.call(call, first, second, third, fourth, fifth, sixth);
}

}  // namespace pprofkit::runtime
