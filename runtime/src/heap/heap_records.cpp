#include "heap/heap_records.hpp"

#include "core/modules.hpp"
#include "heap/known_stacks.hpp"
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

bool send_with_stack(shared::Arena& arena, Thread& thread, Stack stack, const shared::HeapRecord& change) {
  count_if_cut(arena, stack);
  return write_to_stream(arena, &thread, [&](StreamWriter& stream, std::uint32_t slot) {
    if (!stream.write_sample(arena, priority_of(arena, change.change), shared::RecordType::heap_origin,
                             {slot, 0, thread.labels, stack.data(), stack.size(), change.origin})) {
      arena.count(change.change == HeapChange::map ? shared::Drop::mappings : shared::Drop::heap_samples);
      return false;
    }
    return write_change(arena, stream, slot, change);
  });
}

std::uint64_t hash_of_frames(Stack stack) {
  std::uint64_t hash = 0;
  for (const shared::Frame frame : stack) {
    hash = mix(hash, frame);
  }
  return hash;
}

std::uint64_t hash_of_origin(Thread& thread, std::uint64_t frames_hash) {
  std::uint64_t hash = mix(heap_of(thread).origin_seed ^ thread.slot->name[0].load(relaxed),
                           thread.slot->name[1].load(relaxed));
  for (const shared::Label label : std::span(thread.labels.items, thread.labels.count)) {
    hash = mix(hash, std::uint64_t{label.key} << 32 | label.value);
  }
  return mix(hash, frames_hash);
}

// Whether the recorder has this origin under its number.
bool was_sent(const shared::Arena& arena, Thread& thread, std::uint64_t hash) {
  return inside<OriginHashes>(&thread.heap_origins)[hash % shared::max_heap_origins] == hash &&
         !arena.wants_every_stack.load(relaxed);
}

// Whether no other thread has changed the heap since this one last did. Then there is nothing to be in order
// with. Threads that take turns often give up asking, as they would fight over the answer's cache line.
bool has_heap_to_itself() {
#if defined(__x86_64__)
  constexpr int most_turns = 256;
  static std::atomic<const Local*> last_thread;
  static std::atomic<int> turns;
  if (last_thread.load(relaxed) == &local) {
    return true;
  }
  if (turns.load(relaxed) < most_turns || last_thread.load(relaxed) != nullptr) {
    last_thread = ++turns < most_turns ? &local : nullptr;
  }
#endif
  return false;
}

}  // namespace

std::uint64_t read_heap_ticks(const shared::Arena& arena) {
  const bool by_counter = arena.settings.use_cycle_counter;
  const std::uint64_t ticks =
      has_heap_to_itself() ? shared::read_ticks(by_counter) : shared::read_ticks_in_order(by_counter);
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
  change.traits.has_origin = true;
  if (!is_exact(arena)) {
    return send_with_stack(arena, thread, capture_call_stack(arena, thread), change);
  }
  KnownStack* known = find_known_stack(thread, caller);
  if (const std::uint64_t hash = known != nullptr ? hash_of_origin(thread, known->frames_hash) : 0;
      known != nullptr && was_sent(arena, thread, hash)) {
    change.origin = hash % shared::max_heap_origins;
    return send_heap_change(arena, change);
  }
  known = known != nullptr ? known : &room_for_stack(thread, caller);
  const Stack stack = capture_call_stack_in_place(arena, thread, caller, known->trail);
  known->origin_seed = heap_of(thread).origin_seed;
  known->frames_hash = hash_of_frames(stack);
  const std::uint64_t hash = hash_of_origin(thread, known->frames_hash);
  change.origin = hash % shared::max_heap_origins;
  if (was_sent(arena, thread, hash)) {
    count_if_cut(arena, stack);
    return send_heap_change(arena, change);
  }
  const bool is_sent = send_with_stack(arena, thread, stack, change);
  inside<OriginHashes>(&thread.heap_origins)[change.origin] = is_sent ? hash : 0;
  return is_sent;
}

}  // namespace pprofkit::runtime
