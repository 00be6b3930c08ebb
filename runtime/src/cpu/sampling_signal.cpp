#include "cpu/sampling_signal.hpp"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <utility>

#include "core/mutex.hpp"

namespace pprofkit::runtime {

PPROFKIT_NEXT Next<int(int, const struct sigaction*, struct sigaction*)> next_sigaction{"sigaction"};

namespace {

constexpr int handler_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;

// Held only with every signal blocked.
Mutex signal_mutex;
SignalHandler* our_handler;
std::atomic<pid_t> owner;
std::atomic<SignalMask> yielded_signals;
std::atomic<int> borrowed_signal;
KernelAction action_before_borrowing;
KernelAction reserved_action;  // What the reserved signal would do without us.

// A child of vfork or of a bare clone has our handlers and our memory, but no timer.
bool is_owner() {
  return owner == getpid();
}

bool holds_reserved_signal() {
  return timer_signal() == reserved_signal && is_owner();
}

// The hooks are not called if dlopen loaded us.
bool program_reaches_hooks() {
  return find_symbol(RTLD_DEFAULT, "sigaction") != reinterpret_cast<void*>(next_sigaction.get());
}

// Through the C library, where a sanitizer can see it.
void set_handler(int number, sighandler_t handler) {
  struct sigaction action{};
  action.sa_handler = handler;
  next_sigaction.get()(number, &action, nullptr);
}

bool borrow(int number) {
  action_before_borrowing = exchange_action(number, nullptr);
  // Set first, so that a thread that is about to use the signal either is seen here or waits for us.
  borrowed_signal = number;
  if (!action_before_borrowing.is_default() || (yielded_signals & mask_of(number)) != 0) {
    borrowed_signal = 0;
    return false;
  }
  struct sigaction ours{};
  ours.sa_sigaction = our_handler;
  ours.sa_flags = handler_flags;
  std::memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
  next_sigaction.get()(number, &ours, nullptr);
  set_timer_signal(number);
  return true;
}

void give_back(int number) {
  struct sigaction present{};
  next_sigaction.get()(number, nullptr, &present);
  if (present.sa_sigaction != our_handler) {
    return;
  }
  // Ignoring a signal discards it wherever it is pending. These two are ignored by default.
  if (number != SIGURG && number != SIGWINCH) {
    set_handler(number, SIG_IGN);
  }
  set_handler(number, SIG_DFL);
  exchange_action(number, &action_before_borrowing);
}

void take_reserved_signal() {
  const KernelAction ours = exclusive_action(our_handler, handler_flags);
  if (const KernelAction earlier = exchange_action(reserved_signal, &ours); earlier.handler != our_handler) {
    reserved_action = earlier;
  }
  set_timer_signal(reserved_signal);
}

// It arrives when our handler returns.
void send_again(int number, siginfo_t* info) {
  next_syscall.get()(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, reinterpret_cast<long>(info), 0, 0);
}

}  // namespace

void take_sampling_signal(int wanted, SignalHandler* handler) {
  const bool may_borrow = timer_signal() == 0 && program_reaches_hooks();
  const SignalsBlocked blocked;
  const Lock lock(signal_mutex);
  our_handler = handler;
  owner = getpid();
  // A child of fork has a copy of the handlers from a moment before its copy of the memory.
  if (timer_signal() == reserved_signal || (timer_signal() == 0 && !(may_borrow && borrow(wanted)))) {
    take_reserved_signal();
  }
}

void yield_signals(SignalMask signals) {
  if ((yielded_signals & signals) != signals) {
    yielded_signals |= signals;
  }
  const int number = borrowed_signal;
  if ((signals & mask_of(number)) == 0) {
    return;
  }
  const KeepErrno keep_errno;
  if (!is_owner()) {
    give_back(number);
    return;
  }
  const SignalsBlocked blocked;
  const Lock lock(signal_mutex);
  if (borrowed_signal != 0) {
    take_reserved_signal();
    give_back(number);
    borrowed_signal = 0;
  }
}

void expect_mask_change(CpuTimer* timer) {
  if (timer != nullptr && holds_reserved_signal()) {
    suspend_timer(*timer, true);
  }
}

void follow_own_mask(CpuTimer* timer) {
  const KeepErrno keep_errno;
  const SignalMask mask = own_signal_mask();
  const bool blocked = (mask & mask_of(reserved_signal)) != 0;
  if (timer != nullptr && timer->suspended != blocked && (owner == 0 || is_owner())) {
    suspend_timer(*timer, blocked);
  }
  yield_signals(mask);
}

void pass_signal_on(int number, siginfo_t* info, void* context) {
  const KeepErrno keep_errno;
  if (number != reserved_signal) {
    yield_signals(mask_of(number));
    give_back(number);
    send_again(number, info);
    return;
  }
  KernelAction action = reserved_action;
  exchange_reserved_action(nullptr, &action);
  if (action.is_default()) {
    exchange_action(number, &action);
    send_again(number, info);
  } else if (!action.is_ignored()) {
    // Cancellation does not return, and its cleanup handlers run under this mask.
    set_own_signal_mask(mask_of(static_cast<ucontext_t*>(context)->uc_sigmask) | action.mask |
                        mask_of(number));
    action.handler(number, info, context);
  }
}

void retake_reserved_signal() {
  if (holds_reserved_signal()) {
    const SignalsBlocked blocked;
    const Lock lock(signal_mutex);
    take_reserved_signal();
  }
}

bool exchange_reserved_action(const KernelAction* action, KernelAction* earlier) {
  if (!holds_reserved_signal()) {
    return false;
  }
  const SignalsBlocked blocked;
  const Lock lock(signal_mutex);
  const KernelAction was = std::exchange(reserved_action, action != nullptr ? *action : reserved_action);
  if (earlier != nullptr) {
    *earlier = was;
  }
  return true;
}

void reset_sampling_signal_in_child() {
  signal_mutex.reset();
  owner = getpid();
}

}  // namespace pprofkit::runtime
