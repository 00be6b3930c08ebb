#pragma once

#include "lock/contention.hpp"

// Times a task's waits for conditions and its sleeps. The thread may be cancelled in one, so nothing here
// needs to be undone.
namespace pprofkit::runtime {

// Returns the time.
std::int64_t begin_known_wait(Thread& thread, const void* condition = nullptr);
void end_sleep(Thread& thread, std::int64_t due_ns);
void end_condition_wait(Thread& thread, const void* condition);

// Just before the calling thread wakes those that wait for this condition variable or futex.
void note_signal(const void* condition);

template <class Wait>
__attribute__((noinline)) auto time_condition_wait(Thread& thread, const void* condition, Wait wait) {
  begin_known_wait(thread, condition);
  const auto result = wait();
  end_condition_wait(thread, condition);
  return result;
}

}  // namespace pprofkit::runtime
