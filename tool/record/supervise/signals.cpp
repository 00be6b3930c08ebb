#include "record/supervise/signals.hpp"

#include <cerrno>

namespace pprofkit::record {
namespace {

std::atomic<int> arrivals[NSIG];
std::atomic<shared::Arena*> arena_to_wake;

std::vector<int> caught_signals() {
  std::vector<int> numbers = base::message_signals();
  numbers.insert(numbers.end(), {SIGABRT, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGCHLD, SIGPIPE, SIGXFSZ});
  return numbers;
}

bool suspends(int number) {
  return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

void handle(int number, siginfo_t* info, void*) {
  const int saved_errno = errno;
  if (suspends(number) && info->si_code == SI_KERNEL) {
    Signals::suspend(number);  // The terminal does this to the whole group.
  } else if (number != SIGCHLD && (info->si_code > 0 || info->si_pid != getpid())) {
    // As in the kernel, the later of these two cancels the earlier.
    if (number == SIGTSTP || number == SIGCONT) {
      arrivals[number == SIGCONT ? SIGTSTP : SIGCONT] = 0;
    }
    ++arrivals[number];
  }
  if (shared::Arena* arena = arena_to_wake) {
    shared::ring_doorbell(*arena);
  }
  errno = saved_errno;
}

void catch_signal(int number) {
  struct sigaction action{};
  action.sa_sigaction = handle;
  action.sa_flags = SA_RESTART | SA_SIGINFO | SA_NODEFER;
  sigaction(number, &action, nullptr);
}

}  // namespace

Signals::Signals(bool shares_group) {
  // Handlers, unlike SIG_IGN, are not inherited by the program.
  for (const int number : caught_signals()) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN && number != SIGCHLD && shares_group) {
      sigaddset(&ignored_, number);
    } else {
      catch_signal(number);
    }
  }
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked_);
  if (shares_group) {
    witness_.emplace();
  }
}

void Signals::catch_the_rest() const {
  sigset_t caught{};
  for (const int number : caught_signals()) {
    // Catching one of these would let the terminal suspend us.
    if (!suspends(number) && sigismember(&ignored_, number) != 0) {
      catch_signal(number);
    }
    sigaddset(&caught, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &caught, nullptr);
}

void Signals::restore_for_program() {
  for (const int number : caught_signals()) {
    if (sigismember(&ignored_, number) != 0) {
      signal(number, SIG_IGN);
    }
  }
  pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
  witness_.emplace();
}

void Signals::wake(shared::Arena* arena) {
  arena_to_wake = arena;
}

void Signals::suspend(int number) {
  signal(number, SIG_DFL);
  raise(number);
  catch_signal(number);
}

std::optional<Signals::Caught> Signals::take() {
  for (int number = 1; number < NSIG; ++number) {
    if (number != SIGUSR1 && arrivals[number] > 0) {
      --arrivals[number];
      const bool sent_to_group = witness_ && witness_->got(number);
      return Caught{number, sent_to_group,
                    (number == SIGINT || number == SIGTERM) && sigismember(&ignored_, number) == 0};
    }
  }
  return std::nullopt;
}

bool Signals::take_snapshot_request() {
  return arrivals[SIGUSR1].exchange(0) != 0;
}

}  // namespace pprofkit::record
