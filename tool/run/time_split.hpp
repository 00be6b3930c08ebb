#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// Where a task's wall time went. These are parts of run.json.
namespace pprofkit::run {

struct TimeSplit {
  std::int64_t running_ns = 0;
  std::int64_t runnable_ns = 0;
  std::int64_t lock_ns = 0;
  std::int64_t condition_ns = 0;
  std::int64_t io_ns = 0;
  std::int64_t sleep_ns = 0;
  std::int64_t other_ns = 0;
  std::int64_t queued_ns = 0;
  // No part of its own: how much of the others is waiting whose length was measured, but not its kind.
  std::int64_t estimated_ns = 0;

  std::int64_t total_ns() const;
  TimeSplit& operator+=(const TimeSplit& more);
};

struct TimePartInfo {
  std::int64_t TimeSplit::* member;
  std::string_view name;  // As in the label `wait`.
  const char* key;        // In run.json.
  std::string_view phrase;
};

inline constexpr std::array time_parts{
    TimePartInfo{&TimeSplit::running_ns, "running", "running_ns", "running"},
    TimePartInfo{&TimeSplit::runnable_ns, "runnable", "runnable_ns", "waiting for a processor"},
    TimePartInfo{&TimeSplit::lock_ns, "lock", "lock_ns", "waiting for locks"},
    TimePartInfo{&TimeSplit::condition_ns, "condition", "condition_ns", "waiting for a condition"},
    TimePartInfo{&TimeSplit::io_ns, "io", "io_ns", "waiting for I/O"},
    TimePartInfo{&TimeSplit::sleep_ns, "sleep", "sleep_ns", "asleep"},
    TimePartInfo{&TimeSplit::other_ns, "other", "other_ns", "in other or unknown waits"},
    TimePartInfo{&TimeSplit::queued_ns, "queued", "queued_ns", "queued or suspended"},
};

inline std::int64_t TimeSplit::total_ns() const {
  std::int64_t sum = 0;
  for (const TimePartInfo& part : time_parts) {
    sum += this->*part.member;
  }
  return sum;
}

inline TimeSplit& TimeSplit::operator+=(const TimeSplit& more) {
  for (const TimePartInfo& part : time_parts) {
    this->*part.member += more.*part.member;
  }
  estimated_ns += more.estimated_ns;
  return *this;
}

// The time that a task waited behind one holder. Any name may be unknown, and so empty.
struct LockWait {
  std::int64_t wait_ns = 0;
  std::string lock;    // Its variable.
  std::string waiter;  // This and the next are functions.
  std::string holder;
  std::string holder_task;
};

}  // namespace pprofkit::run
