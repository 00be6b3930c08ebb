#include "record/supervise/signals.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>

namespace pprofkit::record {
namespace {

std::atomic<int> stop_signal;
std::atomic<bool> snapshot_requested;
std::atomic<shared::Arena*> arena_to_wake;

void handle(int number) {
  const int saved_errno = errno;
  if (number == SIGUSR1) {
    snapshot_requested = true;
  } else if (number != SIGCHLD && number != SIGPIPE && number != SIGXFSZ && number != SIGUSR2) {
    stop_signal = number;
  }
  if (shared::Arena* arena = arena_to_wake) {
    shared::ring_doorbell(*arena);
  }
  errno = saved_errno;
}

pid_t start_witness() {
  const pid_t recorder = getpid();
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &earlier);
  const pid_t witness = fork();
  if (witness == 0) {
    prctl(PR_SET_NAME, "signal-witness");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_range(0, UINT32_MAX, 0);
    while (getppid() == recorder) {
      pause();
    }
    _exit(0);
  }
  sigprocmask(SIG_SETMASK, &earlier, nullptr);
  return std::max(witness, 0);
}

}  // namespace

Signals::Signals(bool shares_group) {
  // Handlers, unlike SIG_IGN, are not inherited by the program; what we were told to ignore, it ignores too.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN || number == SIGCHLD || !shares_group) {
      action = {};
      action.sa_handler = handle;
      action.sa_flags = SA_RESTART;
      sigaction(number, &action, nullptr);
    }
  }
  if (shares_group) {
    witness_ = start_witness();
  } else {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
  }
}

Signals::~Signals() {
  dismiss_witness();
}

void Signals::wake(shared::Arena* arena) {
  arena_to_wake = arena;
}

void Signals::dismiss_witness() {
  // If it has died and been waited for, its pid may be another's.
  if (witness_ != 0 && waitpid(witness_, nullptr, WNOHANG) == 0) {
    kill(witness_, SIGKILL);
    waitpid(witness_, nullptr, 0);
  }
  witness_ = 0;
}

bool Signals::witness_has(int number) const {
  std::ifstream status("/proc/" + std::to_string(witness_) + "/status");
  for (std::string word; status >> word;) {
    std::uint64_t pending = 0;
    if (word == "ShdPnd:" && status >> std::hex >> pending) {
      return (pending >> (number - 1) & 1) != 0;
    }
  }
  return false;
}

std::optional<Signals::Stop> Signals::take_stop() {
  const int number = stop_signal.exchange(0);
  if (number == 0) {
    return std::nullopt;
  }
  // The kernel may have come to us first on its way through the group.
  if (witness_ != 0 && !witness_has(number)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return Stop{number, witness_ != 0 && witness_has(number)};
}

bool Signals::take_snapshot_request() {
  return snapshot_requested.exchange(false);
}

}  // namespace pprofkit::record
