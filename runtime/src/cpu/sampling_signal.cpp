#include "cpu/sampling_signal.hpp"

#include <ucontext.h>

#include "core/next.hpp"
#include "core/system.hpp"

namespace pprofkit::runtime {
namespace {

using SetMask = int(int, const sigset_t*, sigset_t*);
using SetHandler = sighandler_t(int, sighandler_t);

PPROFKIT_NEXT Next<int(int, const struct sigaction*, struct sigaction*)> next_sigaction{"sigaction"};
PPROFKIT_NEXT Next<SetHandler> next_signal{"signal"};
PPROFKIT_NEXT Next<SetHandler> next_sysv_signal{"__sysv_signal"};
PPROFKIT_NEXT Next<SetMask> next_pthread_sigmask{"pthread_sigmask"};
PPROFKIT_NEXT Next<SetMask> next_sigprocmask{"sigprocmask"};

std::atomic<void (*)(int, siginfo_t*, void*)> our_handler;

// Written in turn, so that a signal on another thread reads a whole one.
struct sigaction program_actions[2];
std::atomic<unsigned> program_action_changes;

const struct sigaction& program_action() {
  return program_actions[program_action_changes.load(std::memory_order_acquire) % 2];
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void set_program_action(const struct sigaction& action) {
  program_actions[(program_action_changes + 1) % 2] = action;
  ++program_action_changes;
  if (auto* handler = our_handler.load()) {
    struct sigaction ours{};
    ours.sa_sigaction = handler;
    ours.sa_flags =
        SA_SIGINFO | (has_handler(action) ? action.sa_flags & (SA_ONSTACK | SA_RESTART) : SA_RESTART);
    sigfillset(&ours.sa_mask);
    next_sigaction.get()(sampling_signal, &ours, nullptr);
  }
}

// A program that names SIGURG itself means it; one that blocks these too is blocking everything.
bool blocks_ours_by_accident(const sigset_t& set) {
  return sigismember(&set, sampling_signal) == 1 && sigismember(&set, SIGVTALRM) == 1 &&
         sigismember(&set, SIGXFSZ) == 1 && !has_handler(program_action());
}

int set_mask(Next<SetMask>& next, int how, const sigset_t* set, sigset_t* earlier) {
  if (set == nullptr || how == SIG_UNBLOCK || !blocks_ours_by_accident(*set)) {
    return next.get()(how, set, earlier);
  }
  sigset_t others = *set;
  sigdelset(&others, sampling_signal);
  return next.get()(how, &others, earlier);
}

int change_action(int number, const struct sigaction* action, struct sigaction* earlier) {
  // An alternate stack is sized for the program's handler, with no room for a sample on top.
  if (number != sampling_signal && action != nullptr && (action->sa_flags & SA_ONSTACK) != 0) {
    struct sigaction shielded = *action;
    sigaddset(&shielded.sa_mask, sampling_signal);
    return next_sigaction.get()(number, &shielded, earlier);
  }
  if (number != sampling_signal) {
    return next_sigaction.get()(number, action, earlier);
  }
  const struct sigaction wanted = action != nullptr ? *action : program_action();
  if (our_handler == nullptr) {
    if (next_sigaction.get()(number, action, earlier) != 0) {
      return -1;
    }
  } else if (earlier != nullptr) {
    *earlier = program_action();
  }
  if (action != nullptr) {
    set_program_action(wanted);
  }
  return 0;
}

sighandler_t set_handler(Next<SetHandler>& next, int number, sighandler_t handler, int flags) {
  if (number != sampling_signal) {
    return next.get()(number, handler);
  }
  struct sigaction action{};
  struct sigaction earlier{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return change_action(number, &action, &earlier) == 0 ? earlier.sa_handler : SIG_ERR;
}

}  // namespace

void take_over_sampling_signal(void (*handler)(int, siginfo_t*, void*)) {
  if (our_handler == nullptr) {
    struct sigaction present{};
    next_sigaction.get()(sampling_signal, nullptr, &present);
    our_handler = handler;
    set_program_action(present);
  }
}

bool pass_signal_to_program(siginfo_t* info, void* context) {
  const struct sigaction action = program_action();
  if (!has_handler(action)) {
    return false;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) {
    set_program_action({});
  }
  sigset_t mask;
  sigorset(&mask, &static_cast<ucontext_t*>(context)->uc_sigmask, &action.sa_mask);
  if ((action.sa_flags & SA_NODEFER) == 0) {
    sigaddset(&mask, sampling_signal);
  }
  next_pthread_sigmask.get()(SIG_SETMASK, &mask, nullptr);
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(sampling_signal, info, context);
  } else {
    action.sa_handler(sampling_signal);
  }
  return true;
}

void open_sampling_signal() {
  sigset_t mask;
  next_pthread_sigmask.get()(SIG_BLOCK, nullptr, &mask);
  if (blocks_ours_by_accident(mask)) {
    set_mask(next_pthread_sigmask, SIG_SETMASK, &mask, nullptr);
  }
}

PPROFKIT_EXPORT int sigaction(int number, const struct sigaction* action,
                              struct sigaction* earlier) noexcept {
  return change_action(number, action, earlier);
}

PPROFKIT_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return set_handler(next_signal, number, handler, SA_RESTART);
}

// What signal() means in strict ISO C.
PPROFKIT_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(next_sysv_signal, number, handler, SA_RESETHAND | SA_NODEFER);
}

PPROFKIT_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* earlier) noexcept {
  return set_mask(next_pthread_sigmask, how, set, earlier);
}

PPROFKIT_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* earlier) noexcept {
  return set_mask(next_sigprocmask, how, set, earlier);
}

}  // namespace pprofkit::runtime
