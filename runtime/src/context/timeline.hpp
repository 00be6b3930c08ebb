#pragma once

#include "context/sites.hpp"
#include "context/thread_context.hpp"
#include "core/session.hpp"

// Counts the use of sites, and in trace mode writes slices and other events to the thread's stream.
namespace pprofkit::runtime {

inline Priority timeline_priority(const shared::Arena& arena) {
  return arena.settings.throttle ? Priority::timeline : Priority::patient;
}

struct OpenSlice {
  std::uint64_t start_ticks;
  SiteId site;          // 0 if no slice was written.
  std::uint32_t depth;  // Within its flow.
};

// For a Busy caller who has written the slice's beginning. Returns its depth.
inline std::uint32_t note_open_slice(ThreadContext& context, SiteId site) {
  if (context.open_slices < ThreadFlows::max_slices) [[likely]] {
    context.flows.slice_sites[context.open_slices] = site;
  }
  return context.open_slices++ - context.slice_base;
}

// For a Busy caller. Null if this use is not counted.
inline __attribute__((always_inline)) shared::SiteCell* count_hit(shared::Arena* arena, Thread& thread,
                                                                  SiteId site) {
  if (arena == nullptr || thread.slot == nullptr || arena->paused()) {
    return nullptr;
  }
  shared::SiteCell* cell = site != 0 ? find_cell(*arena, thread.slot->sites, site) : nullptr;
  if (cell == nullptr) [[unlikely]] {
    arena->count(shared::Drop::probes);
    return nullptr;
  }
  add_unshared<std::uint64_t>(cell->hits, 1);
  return cell;
}

inline __attribute__((always_inline)) void begin_slice(OpenSlice& slice, Thread& thread, SiteId site) {
  slice.site = 0;
  const Busy busy;
  shared::Arena* arena = current_arena();
  const shared::SiteCell* cell = count_hit(arena, thread, site);
  if (cell == nullptr || !arena->settings.trace || busy.nested() ||
      cell->ticks.load(relaxed) == shared::SiteCell::throttled) {
    return;
  }
  if (auto* record = thread.events.begin<shared::SliceRecord>(*arena, timeline_priority(*arena),
                                                              shared::RecordType::slice_begin, site)) {
    slice = {shared::read_ticks(arena->settings.use_cycle_counter), site,
             note_open_slice(context_of(thread), site)};
    record->ticks = slice.start_ticks;
    thread.events.commit();
  }
}

// For a Busy caller. Returns the time.
inline std::uint64_t close_slices_above(shared::Arena& arena, Thread& thread, std::uint32_t depth) {
  const std::uint64_t now = shared::read_ticks(arena.settings.use_cycle_counter);
  if (auto* record = thread.events.begin<shared::SliceRecord>(arena, Priority::essential,
                                                              shared::RecordType::slice_end, depth)) {
    record->ticks = now;
    thread.events.commit();
  }
  context_of(thread).open_slices = depth;
  return now;
}

// A site whose slices are this many on one thread, and shorter than a microsecond on average, stops having
// any.
inline constexpr std::uint64_t hits_to_be_hot = 65536;
void throttle_if_tiny(shared::SiteCell& cell, const shared::Arena& arena);

inline __attribute__((always_inline)) void end_slice(const OpenSlice& slice, Thread& thread) {
  if (slice.site == 0) {
    return;
  }
  const Busy busy;
  shared::Arena* arena = current_arena();
  const std::uint32_t depth = context_of(thread).slice_base + slice.depth;
  if (arena == nullptr || busy.nested() || depth >= context_of(thread).open_slices) {
    return;
  }
  const std::uint64_t now = close_slices_above(*arena, thread, depth);
  shared::SiteCell* cell =
      arena->settings.throttle ? find_cell(*arena, thread.slot->sites, slice.site) : nullptr;
  if (cell != nullptr && cell->ticks.load(relaxed) != shared::SiteCell::throttled) {
    add_unshared(cell->ticks, now - slice.start_ticks);
    if (cell->hits.load(relaxed) >= hits_to_be_hot) [[unlikely]] {
      throttle_if_tiny(*cell, *arena);
    }
  }
}

// For a Busy caller. Begins again the slices that a flow had open when it left a thread.
void resume_slices(Thread& thread, std::span<const SiteId> sites);

// As the thread joins a recording.
void restart_timeline(shared::Arena& arena, Thread& thread);

// Sets how many DURING calls are open on the calling thread.
void set_open_during(Thread& thread, std::int32_t count);

// For a Busy caller.
void send_state(shared::Arena& arena, Thread& thread, shared::Label label);

}  // namespace pprofkit::runtime
