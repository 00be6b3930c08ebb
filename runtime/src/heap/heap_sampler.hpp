#pragma once

#include "core/thread.hpp"
#include "heap/live_blocks.hpp"

// Counts each thread's allocated bytes, and while the heap is recorded, samples them.
//
// The gaps between samples are exponential. Their mean grows with the bytes allocated so far, and each sample
// carries the mean under which it was drawn, so the recorder can weigh it without bias.
namespace pprofkit::runtime {

// Counts an allocation that is about to be made, unless it must go to note_allocation_slowly afterwards.
inline bool count_allocation_quickly(std::size_t size) {
  std::uint64_t total = 0;
  if (__builtin_add_overflow(local.allocated_bytes.load(relaxed), size, &total) ||
      total >= local.next_heap_sample.load(relaxed)) [[unlikely]] {
    return false;
  }
  local.allocated_bytes.store(total, relaxed);
  return true;
}

void note_allocation_slowly(const void* block, std::size_t size);

// The same for a block whose contents are undefined. They could hide a leak, so a leak check clears them.
void note_fresh_allocation(void* block, std::size_t size);

// After the allocation.
inline void note_allocation(const void* block, std::size_t size) {
  if (block != nullptr && !count_allocation_quickly(size)) {
    note_allocation_slowly(block, size);
  }
}

extern std::atomic<bool> every_block_is_recorded;

inline bool may_be_recorded(const void* block) {
  return may_be_live_block(block) || every_block_is_recorded.load(relaxed);
}

void note_release_slowly(const void* block);

// Before the block is freed, when no other thread can have its address yet.
inline void note_release(const void* block) {
  if (may_be_recorded(block)) [[unlikely]] {
    note_release_slowly(block);
  }
}

// The program may now keep pointers in all of these bytes, so a leak check must read them.
void note_usable_size(const void* block, std::size_t size);

// For realloc, which may fail. The release is prepared before the call, and sent or taken back after it.
struct PendingRelease {
  std::uint64_t ticks;  // 0 if there is nothing to send.
  std::uint64_t weight;
  bool is_temporary;
};
PendingRelease begin_resize(const void* block);
void end_resize(const void* block, const PendingRelease& release, bool was_released);

// For a Busy caller. A sample's weight is about the bytes that it stands for, and 0 if there is none.
bool keep_sample(std::uint64_t key, std::uint64_t weight);
std::uint64_t take_sample(std::uint64_t key);

// Until this, every block is remembered, since a recording may be about to begin.
void end_early_allocations();

// Under process_mutex, as a recording begins or ends.
void start_heap_sampler(shared::Arena& arena);
void stop_heap_sampler();

// Before a fork, for a Busy caller; in the child, before process_mutex is reset.
void note_fork(shared::Arena& arena);
void keep_heap_in_child();

// Sends the thread's next allocation down the slow path, which finds the recording.
inline void restart_heap_sampling(Thread& thread) {
  thread.local->next_heap_sample.store(0, relaxed);
}

}  // namespace pprofkit::runtime
