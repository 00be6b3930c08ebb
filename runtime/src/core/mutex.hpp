#pragma once

#include "core/system.hpp"

namespace pprofkit::runtime {

// No lock is held across fork, where another library's handler could deadlock with it. The child resets
// them instead, so whatever a child keeps must be consistent after every single store.
class Mutex {
 public:
  void lock() {
    if (!try_lock()) [[unlikely]] {
      wait_and_lock();
    }
  }

  bool try_lock() {
    std::uint32_t free = 0;
    return word_.compare_exchange_strong(free, own_id(), std::memory_order_acquire);
  }

  void unlock() {
    if ((word_.exchange(0, std::memory_order_release) & contended) != 0) [[unlikely]] {
      wake_one();
    }
  }

  // For a signal handler that jumps out of the runtime. The lock word itself names the owner, so this is
  // right at every instruction, as it would not be with a pthread mutex.
  bool is_own() const { return (word_.load(relaxed) & ~contended) == own_id(); }
  void unlock_if_own() {
    if (is_own()) {
      unlock();
    } else {
      wake_one();  // It may have been about to.
    }
  }

  void reset() { word_ = 0; }
  static void forget_own_id() { cached_id = 0; }

 private:
  static constexpr std::uint32_t contended = 1U << 31;
  static constinit inline thread_local std::uint32_t cached_id __attribute__((tls_model("initial-exec"))) = 0;

  static std::uint32_t own_id() { return cached_id != 0 ? cached_id : find_own_id(); }
  static std::uint32_t find_own_id();
  void wait_and_lock();
  void wake_one();

  std::atomic<std::uint32_t> word_ = 0;
};

class Lock {
 public:
  explicit Lock(Mutex& mutex) : mutex_(mutex) { mutex_.lock(); }
  Lock(const Lock&) = delete;
  ~Lock() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

}  // namespace pprofkit::runtime
