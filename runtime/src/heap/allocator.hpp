#pragma once

#include "core/next.hpp"
#include "heap/heap_sampler.hpp"

// The program's allocator stays its own: our malloc and operator new count, then call the next in line.
namespace pprofkit::runtime {

extern constinit Next<void*(std::size_t)> next_malloc;
extern constinit Next<void(void*)> next_free;

// Calls an allocation function that may itself come back through ours, and counts the block once.
template <class Allocate>
void* allocate_counted(std::size_t size, Allocate allocate) {
  const std::uint64_t before = local.allocated_bytes.load(relaxed);
  // The allocators' own declarations promise that they call nothing of ours.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  void* block = allocate();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (local.allocated_bytes.load(relaxed) == before) {
    note_allocation(block, size);
  }
  return block;
}

// The same for one that frees `block` unless it fails, as realloc does.
template <class Reallocate>
void* reallocate_counted(void* block, std::size_t size, Reallocate reallocate) {
  // As when reallocarray calls realloc. The outer call counts.
  if (local.is_resizing) {
    return reallocate();
  }
  const PendingRelease release = begin_resize(block);
  local.is_resizing = block != nullptr;
  void* result = allocate_counted(size, [&] {
    void* moved = reallocate();
    end_resize(block, release, moved != nullptr || size == 0);
    return moved;
  });
  local.is_resizing = false;
  return result;
}

// Checks that allocations reach us, and looks for another way if they do not.
void prepare_allocator_hooks();
void prepare_new_hooks();

bool heap_is_seen();
// A sanitizer's allocator keeps freed blocks and shadow memory, in which no leak check can find its way.
bool heap_is_of_sanitizer();

}  // namespace pprofkit::runtime
