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
  // A signal handler may keep an owner between unlocking and waking us. With a shorter wait, thousands of
  // waiters would leave the owner no processor.
  const timespec longest_wait{1, 0};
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
