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

// After the allocation.
inline void note_allocation(const void* block, std::size_t size) {
  if (block != nullptr && !count_allocation_quickly(size)) {
    note_allocation_slowly(block, size);
  }
}

// For realloc, which may fail: first take the block out, then either confirm its release or put it back.
std::uint64_t take_sampled_block(const void* block);
void confirm_release(std::uint64_t number);
void put_back_sampled_block(const void* block, std::uint64_t number);

void note_release_slowly(const void* block);

// Before the block is freed, when no other thread can have its address yet.
inline void note_release(const void* block) {
  if (may_be_live_block(block)) [[unlikely]] {
    note_release_slowly(block);
  }
}

// Under process_mutex.
void reset_heap_sampler();

// Sends the thread's next allocation down the slow path, which finds the recording.
inline void restart_heap_sampling(Thread& thread) {
  thread.local->next_heap_sample.store(0, relaxed);
}

}  // namespace pprofkit::runtime
