// Every function by which a program can lay claim to a signal. Each tells sampling_signal.hpp, and then calls
// the C library with its arguments unchanged. Waiting for a signal needs no hook: it is blocked first.

#include <ucontext.h>
#include <unistd.h>

#include "core/modules.hpp"
#include "core/thread.hpp"
#include "cpu/cpu_sampler.hpp"
#include "cpu/sampling_signal.hpp"

// `signals` is an expression in the parameters, and the rest are the arguments to pass on.
#define PPROFKIT_YIELD_BEFORE(Result, name, parameters, signals, ...)  \
  PPROFKIT_NEXT static Next<Result parameters> next_##name{#name};     \
  PPROFKIT_EXPORT Result pprofkit_before_##name parameters asm(#name); \
  Result pprofkit_before_##name parameters {                           \
    yield_signals(signals);                                            \
    return next_##name.call(__VA_ARGS__);                              \
  }

namespace pprofkit::runtime {
namespace {

using SetMask = int(int, const sigset_t*, sigset_t*);

PPROFKIT_NEXT Next<SetMask> next_pthread_sigmask{"pthread_sigmask"};
PPROFKIT_NEXT Next<SetMask> next_sigprocmask{"sigprocmask"};
PPROFKIT_NEXT Next<int(pthread_t, int)> next_pthread_kill{"pthread_kill"};
PPROFKIT_NEXT Next<int(pthread_t)> next_pthread_cancel{"pthread_cancel"};

int set_mask(Next<SetMask>& next, int how, const sigset_t* set, sigset_t* earlier) {
  if (set != nullptr && how != SIG_UNBLOCK) {
    yield_signals(mask_of(*set));
  }
  CpuTimer* timer = own_cpu_timer();
  if (timer == nullptr || !timer->suspended.load(relaxed)) {
    return next.call(how, set, earlier);
  }
  const int result = next.call(how, set, earlier);
  follow_own_mask(timer);
  return result;
}

}  // namespace

// clang-format off
PPROFKIT_YIELD_BEFORE(sighandler_t, signal, (int number, sighandler_t handler), mask_of(number), number, handler)
PPROFKIT_YIELD_BEFORE(sighandler_t, ssignal, (int number, sighandler_t handler), mask_of(number), number, handler)
PPROFKIT_YIELD_BEFORE(sighandler_t, bsd_signal, (int number, sighandler_t handler), mask_of(number), number, handler)
PPROFKIT_YIELD_BEFORE(sighandler_t, sysv_signal, (int number, sighandler_t handler), mask_of(number), number, handler)
PPROFKIT_YIELD_BEFORE(sighandler_t, __sysv_signal, (int number, sighandler_t handler), mask_of(number), number, handler)
PPROFKIT_YIELD_BEFORE(sighandler_t, sigset, (int number, sighandler_t handler), mask_of(number), number, handler)
PPROFKIT_YIELD_BEFORE(int, siginterrupt, (int number, int interrupts), mask_of(number), number, interrupts)
PPROFKIT_YIELD_BEFORE(int, sigignore, (int number), mask_of(number), number)
PPROFKIT_YIELD_BEFORE(int, sighold, (int number), mask_of(number), number)
PPROFKIT_YIELD_BEFORE(int, sigblock, (unsigned mask), mask, mask)
PPROFKIT_YIELD_BEFORE(int, sigsetmask, (unsigned mask), mask, mask)
PPROFKIT_YIELD_BEFORE(int, setcontext, (const ucontext_t* to), mask_of(to->uc_sigmask), to)

// An ignored signal cuts no sleep short, but one that reached our handler would.
PPROFKIT_YIELD_BEFORE(int, kill, (pid_t pid, int number), mask_of(number), pid, number)
PPROFKIT_YIELD_BEFORE(int, killpg, (pid_t group, int number), mask_of(number), group, number)
PPROFKIT_YIELD_BEFORE(int, tgkill, (pid_t pid, pid_t tid, int number), mask_of(number), pid, tid, number)
PPROFKIT_YIELD_BEFORE(int, sigqueue, (pid_t pid, int number, sigval value), mask_of(number), pid, number, value)
PPROFKIT_YIELD_BEFORE(int, pthread_sigqueue, (pthread_t thread, int number, sigval value), mask_of(number), thread, number, value)
// clang-format on

PPROFKIT_EXPORT int pthread_kill(pthread_t thread, int number) noexcept {
  yield_signals(mask_of(number));
  // A caller that was linked before glibc 2.34 asks for the version that fails once the thread has ended.
  clockid_t clock = 0;
  if (pthread_getcpuclockid(thread, &clock) == ESRCH &&
      !module_imports(__builtin_return_address(0), "GLIBC_2.34")) {
    return ESRCH;
  }
  return next_pthread_kill.call(thread, number);
}

PPROFKIT_EXPORT int sigaction(int number, const struct sigaction* action,
                              struct sigaction* earlier) noexcept {
  yield_signals(mask_of(number) | (action != nullptr ? mask_of(action->sa_mask) : 0));
  // An alternate stack is sized for the program's handler, with no room for a sample on top.
  struct sigaction shielded;
  if (action != nullptr && (action->sa_flags & SA_ONSTACK) != 0) {
    yield_signals(~SignalMask{0});
    shielded = *action;
    shielded.sa_mask.__val[0] |= mask_of(reserved_signal);
    action = &shielded;
  }
  const int result = next_sigaction.call(number, action, earlier);
  if (result == 0 && earlier != nullptr && (earlier->sa_flags & SA_ONSTACK) != 0) {
    earlier->sa_mask.__val[0] &= ~mask_of(reserved_signal);
  }
  return result;
}

PPROFKIT_EXPORT int __sigaction(int number, const struct sigaction* action,
                                struct sigaction* earlier) noexcept __attribute__((alias("sigaction")));

PPROFKIT_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* earlier) noexcept {
  return set_mask(next_pthread_sigmask, how, set, earlier);
}

PPROFKIT_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* earlier) noexcept {
  return set_mask(next_sigprocmask, how, set, earlier);
}

// Its first call installs the C library's handler over ours. That one ignores a timer's signal.
PPROFKIT_EXPORT int pthread_cancel(pthread_t thread) {
  const int error = next_pthread_cancel.call(thread);
  retake_reserved_signal();
  return error;
}

}  // namespace pprofkit::runtime
