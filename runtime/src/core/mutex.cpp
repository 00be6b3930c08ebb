#include "core/mutex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace pprofkit::runtime {

std::uint32_t Mutex::find_own_id() {
  cached_id = static_cast<std::uint32_t>(gettid());
  return cached_id;
}

void Mutex::wait_and_lock() {
  const KeepErrno keep_errno;
  // An owner that a signal handler takes away between unlocking and waking never wakes us.
  const timespec longest_wait{0, 10'000'000};
  while (true) {
    std::uint32_t seen = 0;
    if (word_.compare_exchange_strong(seen, own_id() | contended, std::memory_order_acquire)) {
      return;
    }
    if (word_.compare_exchange_strong(seen, seen | contended, relaxed)) {
      syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, seen | contended, &longest_wait, nullptr, 0);
    }
  }
}

void Mutex::wake_one() {
  const KeepErrno keep_errno;
  syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

}  // namespace pprofkit::runtime
