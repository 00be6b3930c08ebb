#include "record/outside/process_watch.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace pprofkit::record {

ProcessWatch::ProcessWatch(pid_t pid)
    : pid_(pid),
      descriptor_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))),
      has_clock_(pid > 0 && clock_getcpuclockid(pid, &clock_) == 0) {}

ProcessWatch::~ProcessWatch() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

bool ProcessWatch::refresh() {
  // Without a descriptor, the clock tells: it goes when the process has been waited for.
  pollfd ended{descriptor_, POLLIN, 0};
  timespec used{};
  has_clock_ = has_clock_ && poll(&ended, 1, 0) <= 0 && clock_gettime(clock_, &used) == 0;
  if (has_clock_) {
    cpu_ns_ = used.tv_sec * 1'000'000'000 + used.tv_nsec;
  }
  return has_clock_;
}

void ProcessWatch::signal(int number) const {
  if (descriptor_ >= 0) {
    syscall(SYS_pidfd_send_signal, descriptor_, number, nullptr, 0);
  } else if (has_clock_) {
    kill(pid_, number);
  }
}

}  // namespace pprofkit::record
