#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

namespace pprofkit::base {

using Clock = std::chrono::steady_clock;

std::int64_t unix_now_ns();

// The thread blocks every signal, so that signals reach the thread that expects them and writing to a closed
// socket is only an error.
std::thread start_thread(std::function<void()> body);

// Set once, to wake every thread that waits for it.
class StopSignal {
 public:
  void set();
  // True if it was set before that time.
  bool wait_until(Clock::time_point time);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool set_ = false;
};

}  // namespace pprofkit::base
