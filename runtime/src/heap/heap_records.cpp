#include "heap/heap_records.hpp"

#include "core/modules.hpp"
#include "unwind/unwinder.hpp"

namespace pprofkit::runtime {
namespace {

using shared::HeapChange;

using OriginHashes = std::uint64_t[shared::max_heap_origins];

Priority priority_of(const shared::Arena& arena, HeapChange change) {
  const bool ends_a_sample = change == HeapChange::release || change == HeapChange::pool_release;
  if (ends_a_sample && !is_exact(arena)) {
    return Priority::essential;
  }
  return is_exact(arena) || !arena.settings.throttle ? Priority::patient : Priority::sample;
}

bool write_change(shared::Arena& arena, StreamWriter& stream, std::uint32_t slot,
                  const shared::HeapRecord& change) {
  auto* record = stream.begin<shared::HeapRecord>(arena, priority_of(arena, change.change),
                                                  shared::RecordType::heap, slot);
  if (record == nullptr) {
    const bool is_of_mapping = change.change == HeapChange::map || change.change == HeapChange::unmap;
    arena.count(is_of_mapping ? shared::Drop::mappings : shared::Drop::heap_samples);
    return false;
  }
  record->ticks = change.ticks != 0 ? change.ticks : read_heap_ticks(arena);
  record->address = change.address;
  record->size = change.size;
  record->interval = change.interval;
  record->origin = change.origin;
  record->change = change.change;
  record->traits = change.traits;
  stream.commit();
  return true;
}

// In exact mode each thread has its own stream, so that threads never wait for each other. A few samples are
// not worth a chunk for each thread.
template <class Write>
bool write_to_stream(shared::Arena& arena, Thread* thread, Write write) {
  const bool has_slot = thread != nullptr && thread->slot != nullptr;
  const std::uint32_t slot = has_slot ? slot_number(arena, *thread) : shared::no_thread_slot;
  if (has_slot && is_exact(arena)) {
    return write(thread->events, slot);
  }
  const Lock lock(process_mutex);
  return current_arena() != nullptr && write(process_stream, slot);
}

std::uint64_t hash_of_origin(Thread& thread, Stack stack) {
  std::uint64_t hash = mix(heap_of(thread).origin_seed ^ thread.slot->name[0].load(relaxed),
                           thread.slot->name[1].load(relaxed));
  for (const shared::Label label : std::span(thread.labels.items, thread.labels.count)) {
    hash = mix(hash, std::uint64_t{label.key} << 32 | label.value);
  }
  for (const shared::Frame frame : stack) {
    hash = mix(hash, frame);
  }
  return hash;
}

}  // namespace

std::uint64_t read_heap_ticks(const shared::Arena& arena) {
  const std::uint64_t ticks = shared::read_ticks_in_order(arena.settings.use_cycle_counter);
  if (local.thread == nullptr) {
    return ticks;
  }
  std::uint64_t& last = heap_of(*local.thread).last_ticks;
  last = std::max(ticks, last + 1);
  return last;
}

bool write_heap_change(shared::Arena& arena, const shared::HeapRecord& change) {
  return write_change(arena, process_stream, shared::no_thread_slot, change);
}

bool send_heap_change(shared::Arena& arena, const shared::HeapRecord& change) {
  return write_to_stream(arena, local.thread, [&](StreamWriter& stream, std::uint32_t slot) {
    return write_change(arena, stream, slot, change);
  });
}

bool send_heap_change_from(shared::Arena& arena, Thread& thread, const Registers& caller,
                           shared::HeapRecord& change) {
  constexpr std::uint64_t samples_between_name_checks = 64;
  if (heap_of(thread).origins_sent++ % samples_between_name_checks == 0) {
    refresh_thread_name(thread);
  }
  const bool exact = is_exact(arena);
  const Stack stack =
      exact ? capture_call_stack_in_place(arena, thread, caller) : capture_call_stack(arena, thread);
  count_if_cut(arena, stack);
  const std::uint64_t hash = exact ? hash_of_origin(thread, stack) : 0;
  change.origin = hash % shared::max_heap_origins;
  change.traits.has_origin = true;
  std::uint64_t& sent_hash = inside<OriginHashes>(&thread.heap_origins)[change.origin];
  return write_to_stream(arena, &thread, [&](StreamWriter& stream, std::uint32_t slot) {
    if (!exact || sent_hash != hash || arena.wants_every_stack.load(relaxed)) {
      if (!stream.write_sample(arena, priority_of(arena, change.change), shared::RecordType::heap_origin,
                               {slot, 0, thread.labels, stack.data(), stack.size(), change.origin})) {
        arena.count(change.change == HeapChange::map ? shared::Drop::mappings : shared::Drop::heap_samples);
        return false;
      }
      if (exact) {
        sent_hash = hash;
      }
    }
    return write_change(arena, stream, slot, change);
  });
}

}  // namespace pprofkit::runtime
