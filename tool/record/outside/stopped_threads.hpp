#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace pprofkit::record {

struct ThreadRegisters {
  std::uint64_t stack_pointer = 0;   // Less the room below it that a leaf function may use.
  std::vector<std::uint64_t> words;  // All of them, the vector registers and the thread pointer included.
};

// Keeps every thread of a process but one stopped, by ptrace, while it lives. One thread must make and
// destroy it. If this process dies meanwhile, the kernel lets them go on.
class StoppedThreads {
 public:
  StoppedThreads(pid_t pid, pid_t spared);
  StoppedThreads(const StoppedThreads&) = delete;
  StoppedThreads& operator=(const StoppedThreads&) = delete;
  ~StoppedThreads();

  // Why some thread could not be stopped, or "".
  const std::string& failure() const { return failure_; }
  const std::vector<ThreadRegisters>& registers() const { return registers_; }

 private:
  struct Stop {
    pid_t tid;
    int signal;  // The one that it was about to receive, or 0.
  };

  void stop(pid_t pid, pid_t tid);

  std::vector<Stop> stops_;
  std::vector<ThreadRegisters> registers_;
  std::string failure_;
};

}  // namespace pprofkit::record
