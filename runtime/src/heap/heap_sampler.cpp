#include "heap/heap_sampler.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

#include "core/session.hpp"
#include "unwind/unwinder.hpp"

namespace pprofkit::runtime {
namespace {

// The interval is a power of two, since a profile has rows for each. With one near a thousandth of what has
// been allocated, the total's standard error is about 2%.
constexpr std::uint64_t adaptive_parts = 768;
constexpr std::uint64_t min_adaptive_interval = 64;
constexpr std::uint64_t max_adaptive_interval = 512 << 10;

// With no recording, a large request still takes the slow path, so that it is not counted if it fails.
constexpr std::uint64_t idle_interval = 64 << 20;

// This folder's part of a thread.
struct ThreadHeap {
  std::uint32_t session_serial;
  std::uint32_t interval;
  std::uint64_t samples;
  std::uint64_t random;
};

// Under process_mutex.
std::uint64_t last_block_number;
std::atomic<std::uint64_t> estimated_bytes;

// -ln(number / 2^53), to within 1e-7. The C library's log would bring libm into every program.
double negative_log(std::uint64_t number) {
  const int exponent = 63 - std::countl_zero(number);
  const double mantissa = static_cast<double>(number) / static_cast<double>(std::uint64_t{1} << exponent);
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int odd = 13; odd > 0; odd -= 2) {
    series = series * ratio * ratio + 2.0 / odd;
  }
  return (53 - exponent) * std::numbers::ln2 - series * ratio;
}

std::uint64_t draw_distance(const shared::Settings& settings, ThreadHeap& heap) {
  const bool adaptive = settings.heap_interval == shared::adaptive_heap_interval;
  const std::uint64_t part = std::bit_floor(estimated_bytes.load(relaxed) / adaptive_parts);
  heap.interval =
      adaptive ? std::clamp(part, min_adaptive_interval, max_adaptive_interval) : settings.heap_interval;
  heap.random += 0x9e3779b97f4a7c15;
  const std::uint64_t bits = mix(mix(heap.random, heap.random >> 32), heap.random);
  const double distance = negative_log((bits >> 11) + 1) * heap.interval;
  return static_cast<std::uint64_t>(distance) + (distance > 0 ? 1 : 0);
}

// Under process_mutex.
void send_release(std::uint64_t number) {
  shared::Arena* arena = current_arena();
  if (number == 0 || arena == nullptr) {
    return;
  }
  const Priority priority = arena->settings.heap_interval == 0 ? Priority::patient : Priority::essential;
  if (auto* record =
          process_stream.begin<shared::ReleaseRecord>(*arena, priority, shared::RecordType::release, 0)) {
    record->ticks = shared::read_ticks(arena->settings.use_cycle_counter);
    record->block = number;
    process_stream.commit();
  }
}

void record_sample(shared::Arena& arena, Thread& thread, const void* block, std::size_t size) {
  auto& heap = inside<ThreadHeap>(&thread.heap);
  const Stack stack = capture_call_stack(arena, thread);
  constexpr std::uint64_t samples_between_name_checks = 64;
  if (heap.samples++ % samples_between_name_checks == 0) {
    refresh_thread_name(thread);
  }
  const std::uint32_t interval = heap.interval;
  const Priority priority = interval == 0 || !arena.settings.throttle ? Priority::patient : Priority::sample;

  const Lock lock(process_mutex);
  if (current_arena() == nullptr) {
    return;
  }
  add_unshared<std::uint64_t>(estimated_bytes, std::max<std::uint64_t>(size, interval));
  // An earlier block here was freed by a route that we do not see.
  if (may_be_live_block(block)) {
    send_release(remove_live_block(block));
  }
  const std::uint64_t number = ++last_block_number;
  if (!add_live_block(block, number) ||
      !process_stream.write_sample(arena, priority, shared::RecordType::allocation,
                                   {slot_number(arena, thread), static_cast<std::int64_t>(size),
                                    thread.labels, stack.data(), stack.size(), number, interval})) {
    remove_live_block(block);
    arena.count(shared::Drop::heap_samples);
    return;
  }
  count_if_cut(arena, stack);
}

template <class Change>
void change_live_blocks(Change change) {
  const KeepErrno keep_errno;
  const Busy busy;
  if (!busy.nested()) {
    const Lock lock(process_mutex);
    change();
  }
}

}  // namespace

void note_allocation_slowly(const void* block, std::size_t size) {
  if (block == nullptr) {
    return;
  }
  const std::uint64_t before = local.allocated_bytes.load(relaxed);
  const std::uint64_t after = before + size;
  local.allocated_bytes.store(after, relaxed);
  if (local.busy.load(relaxed)) {
    return;
  }
  // A thread that we do not know yet keeps coming here, so that it joins any later recording.
  Thread* thread = current_arena() != nullptr ? this_thread() : local.thread;
  if (thread == nullptr) {
    return;
  }
  const KeepErrno keep_errno;
  const Busy busy;
  const std::uint64_t due = local.next_heap_sample.load(relaxed);
  // Stored first: a recording that starts after the check below resets it.
  local.next_heap_sample.store(after + idle_interval);
  shared::Arena* arena = live_session.arena.load();
  if (arena == nullptr || !arena->settings.heap || thread->slot == nullptr) {
    return;
  }
  auto& heap = inside<ThreadHeap>(&thread->heap);
  std::uint64_t sample_at = due;
  if (heap.session_serial != current_serial() || due == 0) {
    heap.session_serial = current_serial();
    heap.random = mix(shared::read_cycle_counter(), thread->tid);
    sample_at = before + draw_distance(arena->settings, heap);
  }
  if (after < sample_at) {
    local.next_heap_sample.store(sample_at, relaxed);
    return;
  }
  if (!arena->paused()) {
    record_sample(*arena, *thread, block, size);
  }
  local.next_heap_sample.store(after + draw_distance(arena->settings, heap), relaxed);
}

std::uint64_t take_sampled_block(const void* block) {
  std::uint64_t number = 0;
  if (may_be_live_block(block)) {
    change_live_blocks([&] { number = remove_live_block(block); });
  }
  return number;
}

void confirm_release(std::uint64_t number) {
  if (number != 0) {
    change_live_blocks([&] { send_release(number); });
  }
}

void put_back_sampled_block(const void* block, std::uint64_t number) {
  if (number != 0) {
    change_live_blocks([&] { add_live_block(block, number); });
  }
}

void note_release_slowly(const void* block) {
  change_live_blocks([&] { send_release(remove_live_block(block)); });
}

void reset_heap_sampler() {
  clear_live_blocks();
  estimated_bytes = 0;
}

}  // namespace pprofkit::runtime
