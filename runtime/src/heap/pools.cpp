// The blocks of the program's own pools. They are sampled like the heap's, but by a count of their own, since
// their backing memory is in the thread's count already.

#include "heap/pools.hpp"

#include <pprofkit/pprofkit.h>

#include "context/labels.hpp"
#include "heap/heap_sampler.hpp"
#include "heap/sample_gaps.hpp"

namespace pprofkit::runtime {

std::atomic<bool> has_pools;

namespace {

using shared::HeapChange;

// A pool's first block often has the address of its backing memory.
std::uint64_t pool_key(std::uintptr_t address) {
  return address ^ std::uint64_t{1} << 55;
}

void release_pool_block(shared::Arena& arena, std::uintptr_t address) {
  if (is_exact(arena) || take_sample(pool_key(address)) != 0) {
    send_heap_change(arena, {.address = address, .change = HeapChange::pool_release});
  }
}

// The recorder finds larger backing blocks by address. A small one is sampled too seldom for that.
void absorb_small_backing(shared::Arena& arena, ThreadHeap& heap, AddressRange block) {
  const AddressRange backing = heap.last_block;
  if (backing.contains(block.start) && backing.size < shared::backing_block_size) {
    heap.last_block = {};
    send_heap_change(arena, {.address = backing.start, .change = HeapChange::absorb});
  }
}

void record_pool_block(shared::Arena& arena, Thread& thread, shared::Label pool, AddressRange block,
                       std::uint32_t interval) {
  if (interval != 0 && !keep_sample(pool_key(block.start), std::max<std::uint64_t>(block.size, interval))) {
    arena.count(shared::Drop::heap_samples);
    return;
  }
  const TextId earlier = exchange_label(thread.labels, pool.key, pool.value);
  send_heap_change_with_origin(arena, thread,
                               {.address = block.start,
                                .size = block.size,
                                .interval = interval,
                                .change = HeapChange::pool_allocate});
  exchange_label(thread.labels, pool.key, earlier);
}

}  // namespace

PPROFKIT_EXPORT void pprofkit_allocated_n(const char* name, std::size_t name_size, const void* pointer,
                                          std::size_t size) {
  Thread* thread = pointer != nullptr && current_arena() != nullptr ? this_thread() : nullptr;
  if (thread == nullptr) {
    return;
  }
  const KeepErrno keep_errno;
  const TextId key = intern(Text::of("pool"), key_names);
  const shared::Label pool{key, name_size != 0 ? intern({name, name_size}, key) : 0};
  const Busy busy;
  shared::Arena* arena = current_arena();
  if (busy.nested() || arena == nullptr || !arena->settings.heap || thread->slot == nullptr) {
    return;
  }
  if (!has_pools.load(relaxed)) {
    has_pools = true;
    restart_heap_sampling(*thread);
  }
  const AddressRange block{address_of(pointer), size};
  ThreadHeap& heap = join_heap_sampling(arena->settings, *thread, local.allocated_bytes.load(relaxed));
  absorb_small_backing(*arena, heap, block);
  std::uint32_t interval = 0;
  if (!is_exact(*arena)) {
    // A pool that is emptied all at once frees no block.
    release_pool_block(*arena, block.start);
    heap.to_pool_sample -= static_cast<std::int64_t>(size);
    if (heap.to_pool_sample > 0) {
      return;
    }
    interval = heap.pool_interval;
    heap.pool_interval = present_interval(arena->settings);
    heap.to_pool_sample = static_cast<std::int64_t>(draw_gap(heap, heap.pool_interval));
  }
  if (!arena->paused()) {
    record_pool_block(*arena, *thread, pool, block, interval);
  }
}

PPROFKIT_EXPORT void pprofkit_allocated(const char* pool, const void* pointer, std::size_t size) {
  const Text name = Text::of(pool);
  pprofkit_allocated_n(name.data, name.size, pointer, size);
}

PPROFKIT_EXPORT void pprofkit_freed(const char*, const void* pointer) {
  if (pointer == nullptr || !may_be_recorded(pointer)) {
    return;
  }
  const KeepErrno keep_errno;
  const Busy busy;
  if (shared::Arena* arena = busy.nested() ? nullptr : current_arena()) {
    release_pool_block(*arena, address_of(pointer));
  }
}

}  // namespace pprofkit::runtime
