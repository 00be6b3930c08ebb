#include "context/timeline.hpp"

#include <pprofkit/pprofkit.h>

#include <algorithm>

#include "context/labels.hpp"
#include "gperftools/engine.hpp"

namespace pprofkit::runtime {
namespace {

// What a pprofkit_region holds.
struct OpenRegion {
  FlowId flow;
  OpenSlice slice;
};

Thread* thread_if_recording() {
  return current_arena() != nullptr ? this_thread() : nullptr;
}

// Calls write(arena), and counts a drop if that returns false.
template <class Write>
void send_event(shared::Arena* arena, Thread& thread, bool interrupted, Write write) {
  if (arena != nullptr && arena->settings.trace && !arena->paused() &&
      (interrupted || thread.slot == nullptr || !write(*arena))) {
    arena->count(shared::Drop::timeline_events);
  }
}

template <class Record, class Value>
bool write_value(shared::Arena& arena, Thread& thread, shared::RecordType type, TextId name, Value value) {
  const bool is_state = type == shared::RecordType::state && arena.settings.throttle;
  auto* record =
      thread.events.begin<Record>(arena, is_state ? Priority::state : timeline_priority(arena), type, name);
  if (record == nullptr) {
    return false;
  }
  record->ticks = shared::read_ticks(arena.settings.use_cycle_counter);
  record->value = value;
  thread.events.commit();
  return true;
}

__attribute__((noinline)) SiteId add_region_site(Text name) {
  const TextId text = intern(name, timeline_names);
  const SiteId site = intern_site({shared::SiteKind::region, text});
  std::atomic<SiteId>& known = text_table.entries[text].region_site;
  if (known.load(relaxed) != site) {
    known.store(site, std::memory_order_release);
  }
  return site;
}

inline __attribute__((always_inline)) SiteId region_site(Text name) {
  const SiteId site = text_table.entries[find_text_quickly(name)].region_site.load(std::memory_order_acquire);
  return site != 0 ? site : add_region_site(name);
}

inline __attribute__((always_inline)) void begin_region(pprofkit_region* handle, Text name) {
  auto& region = inside<OpenRegion>(handle);
  region.flow = 0;
  if (Thread* thread = thread_if_recording()) {
    region.flow = context_of(*thread).flow;
    begin_slice(region.slice, *thread, region_site(name));
  }
}

void send_counter(Text name, double value) {
  if (Thread* thread = thread_if_recording()) {
    const TextId id = intern(name, timeline_names);
    const Busy busy;
    send_event(current_arena(), *thread, busy.nested(), [&](shared::Arena& arena) {
      return write_value<shared::CounterRecord>(arena, *thread, shared::RecordType::counter, id, value);
    });
  }
}

void send_log(Text message) {
  if (Thread* thread = thread_if_recording()) {
    const Busy busy;
    send_event(current_arena(), *thread, busy.nested(), [&](shared::Arena& arena) {
      if (message.size > shared::max_text_size) {
        arena.count(shared::Drop::texts_shortened);
      }
      return thread->events.write_text(arena, timeline_priority(arena), shared::RecordType::log, 0,
                                       message.data, std::min(message.size, shared::max_text_size));
    });
  }
}

void add_open_during(shared::Arena& arena, std::int32_t change) {
  session.slot->open_during += change;
  arena.open_during += change;
}

}  // namespace

void resume_slices(Thread& thread, std::span<const SiteId> sites) {
  if (sites.empty()) {
    return;
  }
  send_event(current_arena(), thread, false, [&](shared::Arena& arena) {
    for (const SiteId site : sites) {
      auto* record = thread.events.begin<shared::SliceRecord>(
          arena, timeline_priority(arena), shared::RecordType::slice_begin, site | shared::resumed_slice);
      if (record == nullptr) {
        return false;
      }
      record->ticks = shared::read_ticks(arena.settings.use_cycle_counter);
      note_open_slice(context_of(thread), site);
      thread.events.commit();
    }
    return true;
  });
}

void restart_timeline(shared::Arena& arena, Thread& thread) {
  context_of(thread).open_slices = 0;
  if (thread.local == &local) {
    add_open_during(arena, context_of(thread).open_during);
  }
}

void set_open_during(Thread& thread, std::int32_t count) {
  const std::int32_t change = count - context_of(thread).open_during;
  if (change == 0) {
    return;
  }
  const Busy busy;
  context_of(thread).open_during = count;
  if (shared::Arena* arena = current_arena()) {
    add_open_during(*arena, change);
    follow_during_with_gperftools();
  }
}

void throttle_if_tiny(shared::SiteCell& cell, const shared::Arena& arena) {
  if (cell.ticks.load(relaxed) < cell.hits.load(relaxed) * arena.settings.ticks_in_a_microsecond) {
    cell.ticks.store(shared::SiteCell::throttled, relaxed);
  }
}

void send_state(shared::Arena& arena, Thread& thread, shared::Label label) {
  send_event(&arena, thread, false, [&](shared::Arena&) {
    return write_value<shared::StateRecord>(arena, thread, shared::RecordType::state, label.key, label.value);
  });
}

PPROFKIT_EXPORT void pprofkit_region_begin_n(pprofkit_region* region, const char* name, size_t name_size) {
  begin_region(region, {name, name_size});
}

PPROFKIT_EXPORT void pprofkit_region_begin(pprofkit_region* region, const char* name) {
  begin_region(region, Text::of(name));
}

PPROFKIT_EXPORT void pprofkit_region_end(pprofkit_region* handle) {
  auto& region = inside<OpenRegion>(handle);
  if (Thread* thread = region.flow != 0 ? thread_running(region.flow) : nullptr) {
    end_slice(region.slice, *thread);
  }
  region.flow = 0;
}

PPROFKIT_EXPORT void pprofkit_counter_n(const char* name, size_t name_size, double value) {
  send_counter({name, name_size}, value);
}

PPROFKIT_EXPORT void pprofkit_counter(const char* name, double value) {
  send_counter(Text::of(name), value);
}

PPROFKIT_EXPORT void pprofkit_log_n(const char* message, size_t message_size) {
  send_log({message, message_size});
}

PPROFKIT_EXPORT void pprofkit_log(const char* message) {
  send_log(Text::of(message));
}

}  // namespace pprofkit::runtime
