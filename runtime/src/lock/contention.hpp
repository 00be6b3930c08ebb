#pragma once

#include "context/pauses.hpp"

// Charges the time that threads wait for a lock to those that held it. A waiter puts itself on a list, and
// whoever releases the lock looks there. docs/architecture.md says which waits are sampled.
namespace pprofkit::runtime {

// Where a thread took a lock. The release may be a tail call, which leaves the holder out of its own stack.
struct Taking {
  const void* lock;
  const void* return_address;
};

// This folder's part of a thread.
struct Waiter {
  Taking takings[8];  // The latest, by the hash of their locks.
  std::uint64_t random;

  // These are guarded by the bucket's mutex.
  const void* lock;  // Null unless it is on a list.
  Waiter* next;
  std::uint32_t slot;
  std::uint32_t task_id;
  std::uint32_t weight;  // One in so many waits like it is sampled.
  bool is_sampled;
  bool was_charged;
  std::int64_t start_ns;
  std::int64_t long_ns;   // Charged to long holds.
  std::int64_t brief_ns;  // Spent behind holds that were too brief to be charged one by one.
};

// The waiters of the locks that have one hash.
struct alignas(64) LockBucket {
  std::atomic<Waiter*> first;
  std::atomic<std::int32_t> sampled_waiters;
  std::atomic<std::int64_t> released_ns;
  // The brief waits that might not have been sampled: all their time, and what their samples make of it.
  std::atomic<std::int64_t> measured_ns;
  std::atomic<std::int64_t> estimated_ns;
  Mutex mutex;
};

inline constexpr int lock_hash_bits = 8;
extern LockBucket lock_buckets[1 << lock_hash_bits];

inline std::size_t hash_of_address(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15 >> (64 - lock_hash_bits);
}

inline Taking& taking_of(Thread& thread, const void* lock) {
  auto& takings = inside<Waiter>(&thread.lock).takings;
  return takings[hash_of_address(lock) % std::size(takings)];
}

inline bool may_have_waiters(const void* lock) {
  return waits_are_watched.load(relaxed) &&
         lock_buckets[hash_of_address(lock)].first.load(relaxed) != nullptr;
}

// Around a call that is about to block. Call the second only if the first returns true.
bool begin_lock_wait(Thread& thread, const void* lock);
void end_lock_wait(Thread& thread);

// While the lock is still held.
void note_lock_release(const void* lock);

// For a Busy thread that is ending, and may have been cancelled while it waited.
void abandon_lock_wait(Thread& thread);
void forget_lock_waiters_in_child();

}  // namespace pprofkit::runtime
