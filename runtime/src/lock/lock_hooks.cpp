// pthread's mutexes and reader-writer locks. Unless waits are watched, each of these is one test and a jump.

#include <sys/single_threaded.h>

#include <type_traits>

#include "core/next.hpp"
#include "lock/contention.hpp"

namespace pprofkit::runtime {
namespace {

template <class Lockable, class... Deadline>
using NextLock = Next<int(Lockable*, Deadline...)>;

PPROFKIT_NEXT NextLock<pthread_mutex_t> next_try_mutex{"pthread_mutex_trylock"};
PPROFKIT_NEXT NextLock<pthread_rwlock_t> next_try_read{"pthread_rwlock_tryrdlock"};
PPROFKIT_NEXT NextLock<pthread_rwlock_t> next_try_write{"pthread_rwlock_trywrlock"};

// Trying a robust mutex that cannot be recovered leaves it locked, in glibc.
bool may_be_tried(const pthread_mutex_t* mutex) {
  constexpr int robust = 16;
  return (mutex->__data.__kind & robust) == 0;
}

bool may_be_tried(const pthread_rwlock_t*) {
  return true;
}

// It never adopts a thread: that could allocate, and the lock may be the allocator's.
inline __attribute__((always_inline)) Thread* note_taking(const void* lock) {
  Thread* thread = waits_are_watched.load(relaxed) ? local.thread : nullptr;
  if (thread != nullptr) {
    taking_of(*thread, lock) = {lock, __builtin_return_address(0)};
  }
  return thread;
}

template <class Lockable, class... Deadline>
__attribute__((noinline)) int take_watched(Lockable* lock, NextLock<Lockable>& attempt,
                                           NextLock<Lockable, Deadline...>& take, Deadline... deadline) {
  if (const int result = attempt.call(lock); result != EBUSY) [[likely]] {
    return result;
  }
  Thread& thread = *local.thread;
  const bool is_noted = begin_lock_wait(thread, lock);
  const int result = take.call(lock, deadline...);
  if (is_noted) {
    end_lock_wait(thread);
  }
  return result;
}

template <class Lockable, class... Deadline>
inline __attribute__((always_inline)) int take_lock(Lockable* lock, NextLock<Lockable>& attempt,
                                                    NextLock<Lockable, Deadline...>& take,
                                                    Deadline... deadline) {
  return note_taking(lock) != nullptr && __libc_single_threaded == 0 && may_be_tried(lock)
             ? take_watched(lock, attempt, take, deadline...)
             : take.call(lock, deadline...);
}

template <class Lockable>
__attribute__((noinline)) int release_to_waiters(Lockable* lock, NextLock<Lockable>& release) {
  note_lock_release(lock);
  return release.call(lock);
}

}  // namespace

#define PPROFKIT_LOCK(name, Lockable, attempt)                           \
  PPROFKIT_EXPORT int name(std::add_pointer_t<Lockable> lock) noexcept { \
    static PPROFKIT_NEXT NextLock<Lockable> next{#name};                 \
    return take_lock(lock, attempt, next);                               \
  }
#define PPROFKIT_TIMED_LOCK(name, Lockable, attempt)                                           \
  PPROFKIT_EXPORT int name(std::add_pointer_t<Lockable> lock, const timespec* time) noexcept { \
    static PPROFKIT_NEXT NextLock<Lockable, const timespec*> next{#name};                      \
    return take_lock(lock, attempt, next, time);                                               \
  }
#define PPROFKIT_CLOCK_LOCK(name, Lockable, attempt)                                 \
  PPROFKIT_EXPORT int name(std::add_pointer_t<Lockable> lock, clockid_t clock,       \
                           const timespec* time) noexcept {                          \
    static PPROFKIT_NEXT NextLock<Lockable, clockid_t, const timespec*> next{#name}; \
    return take_lock(lock, attempt, next, clock, time);                              \
  }
#define PPROFKIT_TRY_LOCK(name, Lockable, attempt)                       \
  PPROFKIT_EXPORT int name(std::add_pointer_t<Lockable> lock) noexcept { \
    note_taking(lock);                                                   \
    return (attempt).call(lock);                                         \
  }

PPROFKIT_LOCK(pthread_mutex_lock, pthread_mutex_t, next_try_mutex)
PPROFKIT_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t, next_try_mutex)
PPROFKIT_CLOCK_LOCK(pthread_mutex_clocklock, pthread_mutex_t, next_try_mutex)
PPROFKIT_TRY_LOCK(pthread_mutex_trylock, pthread_mutex_t, next_try_mutex)

PPROFKIT_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, next_try_read)
PPROFKIT_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t, next_try_read)
PPROFKIT_CLOCK_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t, next_try_read)
PPROFKIT_TRY_LOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t, next_try_read)

PPROFKIT_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, next_try_write)
PPROFKIT_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t, next_try_write)
PPROFKIT_CLOCK_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t, next_try_write)
PPROFKIT_TRY_LOCK(pthread_rwlock_trywrlock, pthread_rwlock_t, next_try_write)

PPROFKIT_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  static PPROFKIT_NEXT NextLock<pthread_mutex_t> next{"pthread_mutex_unlock"};
  // Only the outermost unlock of a recursive mutex releases it.
  return may_have_waiters(mutex) && mutex->__data.__count <= 1 ? release_to_waiters(mutex, next)
                                                               : next.call(mutex);
}

PPROFKIT_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  static PPROFKIT_NEXT NextLock<pthread_rwlock_t> next{"pthread_rwlock_unlock"};
  return may_have_waiters(lock) ? release_to_waiters(lock, next) : next.call(lock);
}

}  // namespace pprofkit::runtime
