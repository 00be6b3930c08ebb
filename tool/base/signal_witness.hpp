#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <vector>

// For a process that stands between its caller and a program, and shares the program's process group.
namespace pprofkit::base {

// What people and supervisors send to a program, but for the signals of job control.
std::vector<int> message_signals();

// Tells whether a signal went to the whole group, so that the program has it already. It is a child process
// that does nothing but report the signals that it gets.
class SignalWitness {
 public:
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // Ask once for each signal that arrives.
  bool got(int number);

 private:
  bool is_alive() const;
  void read_reports();

  pid_t pid_ = 0;
  int reports_ = -1;
  std::multimap<int, std::chrono::steady_clock::time_point> unclaimed_;  // With when each was read.
};

}  // namespace pprofkit::base
