#include "heap/heap_sampler.hpp"

#include <algorithm>
#include <utility>

#include "heap/looks.hpp"
#include "heap/pools.hpp"
#include "heap/sample_gaps.hpp"

namespace pprofkit::runtime {

std::atomic<bool> every_block_is_recorded;

namespace {

using shared::HeapChange;

// With no recording, a large request still takes the slow path, so that it is not counted if it fails.
constexpr std::uint64_t idle_interval = 64 << 20;

std::atomic<bool> is_early = true;
std::atomic<bool> blocks_are_cleared;
std::uint64_t inherited_from;  // The number of the fork that made this process, until it is sent.

// From this size on, every block is sampled.
std::uint64_t certain_size(const shared::Settings& settings) {
  if (has_pools.load(relaxed)) {
    return shared::backing_block_size;
  }
  return settings.resident ? shared::large_block_size : idle_interval;
}

void remember_early_block(const void* block, std::size_t size) {
  const Busy busy;
  const Lock lock(process_mutex);
  if (is_early.load(relaxed)) {
    add_live_block(address_of(block), std::max<std::uint64_t>(size, 1));
  }
}

inline __attribute__((always_inline)) bool record_block(shared::Arena& arena, Thread& thread,
                                                        AddressRange block, std::uint32_t interval) {
  ThreadHeap& heap = heap_of(thread);
  heap.last_block = block;
  heap.bytes_after_last_block = local.allocated_bytes.load(relaxed);
  return send_heap_change_with_origin(arena, thread,
                                      {.address = block.start,
                                       .size = block.size,
                                       .interval = interval,
                                       .change = HeapChange::allocate,
                                       .traits = {.is_resize = local.is_resizing}});
}

// A leak check has to know every block, since any may hold the only pointer to another.
void record_for_leaks_alone(shared::Arena& arena, AddressRange block) {
  if (arena.settings.leaks) {
    send_heap_change(arena, {.address = block.start, .size = block.size, .change = HeapChange::allocate});
  }
}

void sample_block(shared::Arena& arena, Thread& thread, AddressRange block, std::uint32_t interval) {
  if (!keep_sample(block.start, std::max<std::uint64_t>(block.size, interval))) {
    arena.count(shared::Drop::heap_samples);
  } else if (!is_exact(arena) && !record_block(arena, thread, block, interval)) {
    const Lock lock(process_mutex);
    remove_live_block(block.start);
  }
}

// The caller is Busy.
PendingRelease prepare_release(const void* block) {
  PendingRelease release{.weight = take_sample(address_of(block))};
  shared::Arena* arena = current_arena();
  if (arena == nullptr || !arena->settings.heap || (release.weight == 0 && !is_exact(*arena))) {
    return release;
  }
  note_shrinking(*arena, release.weight);
  release.ticks = read_heap_ticks(*arena);
  if (local.thread != nullptr && heap_of(*local.thread).last_block.start == address_of(block)) {
    ThreadHeap& heap = heap_of(*local.thread);
    release.is_temporary = !heap.has_allocated_since_last_block();
    heap.last_block = {};
  }
  return release;
}

void send_release(const void* block, const PendingRelease& release) {
  if (shared::Arena* arena = release.ticks != 0 ? current_arena() : nullptr) {
    send_heap_change(*arena, {.ticks = release.ticks,
                              .address = address_of(block),
                              .change = HeapChange::release,
                              .traits = {.is_temporary = release.is_temporary}});
  }
}

}  // namespace

bool keep_sample(std::uint64_t key, std::uint64_t weight) {
  note_growing(weight);
  const Lock lock(process_mutex);
  add_unshared(sampled_bytes, weight);
  return current_arena() == nullptr || add_live_block(key, weight);
}

std::uint64_t take_sample(std::uint64_t key) {
  if (!may_be_live_block(reinterpret_cast<const void*>(key))) {
    return 0;
  }
  const Lock lock(process_mutex);
  return remove_live_block(key);
}

void note_allocation_slowly(const void* pointer, std::size_t size) {
  if (pointer == nullptr) {
    return;
  }
  const std::uint64_t before = local.allocated_bytes.load(relaxed);
  const std::uint64_t after = before + size;
  local.allocated_bytes.store(after, relaxed);
  if (local.busy.load(relaxed)) {
    return;
  }
  if (is_early.load(relaxed)) [[unlikely]] {
    remember_early_block(pointer, size);
    return;
  }
  // A thread that we do not know yet keeps coming here, so that it joins any later recording.
  Thread* thread = current_arena() != nullptr ? this_thread() : local.thread;
  const KeepErrno keep_errno;
  const Busy busy;
  // Stored first: a recording that starts after the check below resets it.
  if (thread != nullptr && !every_block_is_recorded.load(relaxed)) {
    local.next_heap_sample.store(after + idle_interval);
  }
  shared::Arena* arena = live_session.arena.load();
  if (arena == nullptr || !arena->settings.heap) {
    return;
  }
  const AddressRange block{address_of(pointer), size};
  if (thread == nullptr || thread->slot == nullptr) {
    local.next_heap_sample.store(is_exact(*arena) ? 0 : after + idle_interval, relaxed);
    record_for_leaks_alone(*arena, block);
    return;
  }
  ThreadHeap& heap = join_heap_sampling(arena->settings, *thread, before);
  const bool is_paused = arena->paused();
  const std::uint64_t certain = certain_size(arena->settings);
  if (after >= heap.sample_at || size >= certain) {
    if (!is_paused) {
      sample_block(*arena, *thread, block, size >= certain ? 1 : heap.interval);
    }
    heap.interval = present_interval(arena->settings);
    heap.sample_at = after + draw_gap(heap, heap.interval);
  }
  if (is_paused) {
    record_for_leaks_alone(*arena, block);
  } else if (is_exact(*arena)) {
    record_block(*arena, *thread, block, 0);
  }
  local.next_heap_sample.store(is_exact(*arena) ? 0 : std::min(heap.sample_at, after + certain), relaxed);
}

void note_fresh_allocation(void* block, std::size_t size) {
  // Clearing more would make pages resident that the program may never touch.
  constexpr std::size_t most_cleared = 16 << 10;
  if (block != nullptr && blocks_are_cleared.load(relaxed)) {
    std::memset(block, 0, std::min(size, most_cleared));
  }
  note_allocation_slowly(block, size);
}

void note_release_slowly(const void* block) {
  const KeepErrno keep_errno;
  const Busy busy;
  if (block != nullptr && !busy.nested()) {
    send_release(block, prepare_release(block));
  }
}

void note_usable_size(const void* block, std::size_t size) {
  const KeepErrno keep_errno;
  const Busy busy;
  if (shared::Arena* arena = busy.nested() ? nullptr : current_arena();
      arena != nullptr && arena->settings.leaks) {
    send_heap_change(*arena,
                     {.address = address_of(block), .size = size, .change = shared::HeapChange::widen});
  }
}

PendingRelease begin_resize(const void* block) {
  if (block == nullptr || !may_be_recorded(block)) {
    return {};
  }
  const KeepErrno keep_errno;
  const Busy busy;
  return busy.nested() ? PendingRelease{} : prepare_release(block);
}

void end_resize(const void* block, const PendingRelease& release, bool was_released) {
  if (release.ticks == 0 && release.weight == 0) {
    return;
  }
  const KeepErrno keep_errno;
  const Busy busy;
  if (was_released) {
    send_release(block, release);
  } else if (release.weight != 0) {
    const Lock lock(process_mutex);
    add_live_block(address_of(block), release.weight);
  }
}

void end_early_allocations() {
  const Busy busy;
  const Lock lock(process_mutex);
  if (is_early.exchange(false)) {
    clear_live_blocks();
  }
}

void start_heap_sampler(shared::Arena& arena) {
  const bool was_early = is_early.exchange(false);
  const std::uint64_t fork_number = std::exchange(inherited_from, 0);
  sampled_bytes = 0;
  if (arena.settings.resident) {
    restart_looks();
  }
  every_block_is_recorded = arena.settings.heap && is_exact(arena);
  blocks_are_cleared = arena.settings.leaks;
  if (!arena.settings.resident || (!was_early && fork_number == 0)) {
    clear_live_blocks();
  } else if (fork_number != 0) {
    write_heap_change(arena, {.address = fork_number, .change = HeapChange::inherit});
  } else {
    for_each_live_block(arena, [](shared::Arena& to, std::uint64_t address, std::uint64_t size) {
      write_heap_change(
          to,
          {.address = address, .size = size, .change = HeapChange::allocate, .traits = {.is_early = true}});
    });
  }
}

void stop_heap_sampler() {
  every_block_is_recorded = false;
  blocks_are_cleared = false;
  inherited_from = 0;
  clear_live_blocks();
}

void note_fork(shared::Arena& arena) {
  if (arena.settings.resident) {
    const std::uint64_t number = mix(read_heap_ticks(arena), local.thread->tid) | 1;
    heap_of(*local.thread).fork_number = number;
    send_heap_change(arena, {.address = number, .change = HeapChange::fork});
  }
}

void keep_heap_in_child() {
  // Another thread may have been in the middle of changing the table.
  if (!process_mutex.try_lock()) {
    clear_live_blocks();
  }
  inherited_from = local.thread != nullptr ? std::exchange(heap_of(*local.thread).fork_number, 0) : 0;
}

}  // namespace pprofkit::runtime
