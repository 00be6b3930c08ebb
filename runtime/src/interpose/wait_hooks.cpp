// Condition variables and sleeps. Outside a task, each of these ends in a jump to the C library's.

#include <ctime>

#include "core/next.hpp"
#include "interpose/known_waits.hpp"

namespace pprofkit::runtime {
namespace {

constexpr std::int64_t second_ns = 1'000'000'000;

template <class... Deadline>
inline __attribute__((always_inline)) int wait_for(
    Next<int(pthread_cond_t*, pthread_mutex_t*, Deadline...)>& next, pthread_cond_t* condition,
    pthread_mutex_t* mutex, Deadline... deadline) {
  // The C library releases the mutex and takes it again, out of our sight.
  if (may_have_waiters(mutex)) {
    note_lock_release(mutex);
  }
  if (Thread* thread = thread_in_watched_task()) {
    return time_condition_wait(*thread, condition, [&next, condition, mutex, deadline...] {
      return next.call(condition, mutex, deadline...);
    });
  }
  return next.call(condition, mutex, deadline...);
}

int wake(Next<int(pthread_cond_t*)>& next, pthread_cond_t* condition) {
  if (waits_are_watched.load(relaxed)) {
    note_signal(condition);
  }
  return next.call(condition);
}

// `due` gives the end that was asked for, from the start. It is called only if the sleep was whole, and so
// its arguments were good.
template <class Function, class... Arguments>
__attribute__((noinline)) auto time_sleep(Thread& thread, auto due, Next<Function>& next,
                                          Arguments... arguments) {
  const std::int64_t start_ns = begin_known_wait(thread);
  const auto result = next.call(arguments...);
  end_sleep(thread, result == 0 ? due(start_ns) : 0);
  return result;
}

template <class Function, class... Arguments>
inline __attribute__((always_inline)) auto sleep_until(auto due, Next<Function>& next,
                                                       Arguments... arguments) {
  Thread* thread = thread_in_watched_task();
  return thread != nullptr ? time_sleep(*thread, due, next, arguments...) : next.call(arguments...);
}

std::int64_t to_ns(const timespec& time) {
  return time.tv_sec * second_ns + time.tv_nsec;
}

}  // namespace

PPROFKIT_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  static PPROFKIT_NEXT Next<int(pthread_cond_t*, pthread_mutex_t*)> next{"pthread_cond_wait"};
  return wait_for(next, condition, mutex);
}

PPROFKIT_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                           const timespec* time) {
  static PPROFKIT_NEXT Next<int(pthread_cond_t*, pthread_mutex_t*, const timespec*)> next{
      "pthread_cond_timedwait"};
  return wait_for(next, condition, mutex, time);
}

PPROFKIT_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                           const timespec* time) {
  static PPROFKIT_NEXT Next<int(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*)> next{
      "pthread_cond_clockwait"};
  return wait_for(next, condition, mutex, clock, time);
}

PPROFKIT_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  static PPROFKIT_NEXT Next<int(pthread_cond_t*)> next{"pthread_cond_signal"};
  return wake(next, condition);
}

PPROFKIT_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  static PPROFKIT_NEXT Next<int(pthread_cond_t*)> next{"pthread_cond_broadcast"};
  return wake(next, condition);
}

PPROFKIT_EXPORT int nanosleep(const timespec* time, timespec* rest) {
  static PPROFKIT_NEXT Next<int(const timespec*, timespec*)> next{"nanosleep"};
  return sleep_until([time](std::int64_t start_ns) { return start_ns + to_ns(*time); }, next, time, rest);
}

PPROFKIT_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* rest) {
  static PPROFKIT_NEXT Next<int(clockid_t, int, const timespec*, timespec*)> next{"clock_nanosleep"};
  const auto due = [clock, flags, time](std::int64_t start_ns) {
    return to_ns(*time) + ((flags & TIMER_ABSTIME) == 0
                               ? start_ns
                               : shared::read_clock(CLOCK_MONOTONIC) - shared::read_clock(clock));
  };
  return sleep_until(due, next, clock, flags, time, rest);
}

PPROFKIT_EXPORT int usleep(useconds_t time) {
  static PPROFKIT_NEXT Next<int(useconds_t)> next{"usleep"};
  return sleep_until([time](std::int64_t start_ns) { return start_ns + time * std::int64_t{1000}; }, next,
                     time);
}

PPROFKIT_EXPORT unsigned sleep(unsigned time) {
  static PPROFKIT_NEXT Next<unsigned(unsigned)> next{"sleep"};
  return sleep_until([time](std::int64_t start_ns) { return start_ns + time * second_ns; }, next, time);
}

}  // namespace pprofkit::runtime
