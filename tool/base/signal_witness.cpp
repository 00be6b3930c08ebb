#include "base/signal_witness.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <thread>

namespace pprofkit::base {
namespace {

[[noreturn]] void bear_witness(pid_t parent, int reports, const sigset_t& all,
                               std::size_t command_line_size) {
  // Whoever signals its parent by name or by command line must not hit the witness too.
  prctl(PR_SET_NAME, "signal-witness");
  std::memset(program_invocation_name, 0, command_line_size);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(reports, 0);
  close_range(1, UINT32_MAX, 0);
  while (getppid() == parent) {
    const int number = sigwaitinfo(&all, nullptr);
    if (number > 0 && write(0, &number, sizeof number) < 0) {
      break;
    }
  }
  _exit(0);
}

}  // namespace

std::vector<int> message_signals() {
  std::vector<int> numbers{SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGWINCH, SIGPWR};
  for (int number = SIGRTMIN; number < SIGRTMAX; ++number) {
    numbers.push_back(number);
  }
  return numbers;
}

SignalWitness::SignalWitness() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return;
  }
  std::ifstream file("/proc/self/cmdline");
  const std::string command_line(std::istreambuf_iterator<char>(file), {});
  // Under an explicit loader, the command line begins before the program's name.
  const bool begins_with_name = command_line.starts_with(program_invocation_name);
  const pid_t parent = getpid();
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  pid_ = fork();
  if (pid_ == 0) {
    bear_witness(parent, ends[1], all, begins_with_name ? command_line.size() : 0);
  }
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  close(ends[1]);
  reports_ = ends[0];
}

SignalWitness::~SignalWitness() {
  if (is_alive()) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(reports_);
}

// If it has died and been waited for, its pid may be another's.
bool SignalWitness::is_alive() const {
  return pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0;
}

// Pending signals are taken lowest first, so the report of the highest comes after all others.
void SignalWitness::read_reports() {
  constexpr int patience_ms = 2000;
  pollfd reported{reports_, POLLIN, 0};
  if (is_alive() && kill(pid_, SIGRTMAX) == 0) {
    for (int number = 0; TEMP_FAILURE_RETRY(poll(&reported, 1, patience_ms)) > 0 &&
                         read(reports_, &number, sizeof number) > 0 && number != SIGRTMAX;) {
      unclaimed_.emplace(number, std::chrono::steady_clock::now());
    }
  }
}

bool SignalWitness::got(int number) {
  using namespace std::chrono_literals;
  // Two signals that the witness got may have reached us as one.
  std::erase_if(unclaimed_,
                [](const auto& report) { return std::chrono::steady_clock::now() - report.second > 1s; });
  // The sender may be going through the processes one by one, as systemd does.
  for (const auto patience : {0ms, 10ms}) {
    std::this_thread::sleep_for(patience);
    read_reports();
    if (unclaimed_.extract(number)) {
      return true;
    }
  }
  return false;
}

}  // namespace pprofkit::base
