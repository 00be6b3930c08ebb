#pragma once

#include <functional>

#include "record/outside/interrupted_call.hpp"
#include "record/outside/remote_unwinder.hpp"

namespace pprofkit::record {

// One brief stop of a thread.
struct ThreadStop {
  pid_t tid = 0;
  bool was_made = false;  // Then the rest is set.
  bool was_on_processor = false;
  std::int64_t time = 0;
  BlockedCall call;  // That it was leaving.
  Damage damage = Damage::none;
  StackCopy::Registers registers{};
  std::size_t stack_size = 0;
  std::array<std::byte, 128 << 10> stack;
};

// Stops running threads with ptrace, copies their stacks, and lets them go. A thread is traced only for that
// moment.
//
// The work is done by a process in a session of its own. If the recorder is killed or suspended, that process
// still finishes the stops that it has begun, and repairs the calls that they ended. If it is killed itself,
// the kernel lets the threads go, with any signal that they were about to get.
class StopHelper {
 public:
  // It forks, so it must come before our other threads. Throws Error.
  explicit StopHelper(pid_t pid);
  StopHelper(const StopHelper&) = delete;
  StopHelper& operator=(const StopHelper&) = delete;
  ~StopHelper();

  // Returns false if too many are under way.
  bool request(pid_t tid);
  // Visits each request as it is done, until this time.
  void collect_until(std::int64_t time, const std::function<void(const ThreadStop&)>& visit);

 private:
  ThreadStop* stops_;  // Shared with the helper. Each message on the socket is the index of one.
  std::vector<std::uint8_t> unused_;
  Descriptor socket_;
  pid_t helper_ = 0;
};

}  // namespace pprofkit::record
