#include "context/states.hpp"

#include <pprofkit/pprofkit.h>
#include <sys/resource.h>

#include <algorithm>

#include "context/labels.hpp"
#include "context/sites.hpp"
#include "context/timeline.hpp"
#include "core/session.hpp"

namespace pprofkit::runtime {
namespace {

struct Measures {
  std::int64_t values[shared::state_measure_count];
};

Measures measure_own(Thread& thread) {
  const ThreadClock::Reading now = context_of(thread).clock.read();
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  Measures measures{{now.cpu_ns, now.wall_ns, static_cast<std::int64_t>(local.allocated_bytes.load(relaxed)),
                     usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw}};
  context_of(thread).counters.read(measures.values + shared::state_cycles);
  return measures;
}

// Only a thread itself can read its faults, switches and counters; those stay as they were last settled.
Measures measure_other(const Thread& thread, const StateMeter& meter) {
  Measures measures{};
  std::copy_n(meter.start, shared::state_measure_count, measures.values);
  measures.values[shared::state_cpu_ns] = read_thread_cpu(thread.tid);
  measures.values[shared::state_wall_ns] = shared::read_clock(CLOCK_MONOTONIC);
  measures.values[shared::state_allocated_bytes] =
      static_cast<std::int64_t>(thread.local->allocated_bytes.load(relaxed));
  return measures;
}

shared::StateCell* cell_of(shared::Arena& arena, const StateMeter& meter) {
  return meter.site != 0 && !arena.paused() ? find_cell(arena, session.slot->states, meter.site) : nullptr;
}

// The rest of these run under the thread's meter_mutex.
void settle(shared::Arena& arena, StateMeter& meter, const Measures& now) {
  shared::StateCell* cell = meter.session_serial == current_serial() ? cell_of(arena, meter) : nullptr;
  for (std::size_t index = 0; index < shared::state_measure_count; ++index) {
    const std::int64_t start = meter.start[index];
    const std::int64_t end = now.values[index];
    if (cell != nullptr && (start == HardwareCounters::unavailable || end == HardwareCounters::unavailable)) {
      cell->unmeasured.fetch_or(1U << index, relaxed);
    } else if (cell != nullptr && end > start) {
      cell->totals[index].fetch_add(end - start, relaxed);
    }
    meter.start[index] = end;
  }
}

void enter(shared::Arena& arena, StateMeter& meter, const Measures& now) {
  std::copy_n(now.values, shared::state_measure_count, meter.start);
  meter.session_serial = current_serial();
  if (shared::StateCell* cell = cell_of(arena, meter)) {
    cell->entries.fetch_add(1, relaxed);
  }
}

StateMeter* find_meter(Thread& thread, TextId key) {
  ThreadContext& context = context_of(thread);
  StateMeter* const end = context.states + context.state_count;
  StateMeter* meter =
      std::find_if(context.states, end, [&](const StateMeter& each) { return each.label.key == key; });
  if (meter != end) {
    return meter;
  }
  if (context.state_count == StateMeter::max_keys) {
    meter = std::find_if(context.states, end, [](const StateMeter& each) { return each.label.value == 0; });
    return meter != end ? meter : nullptr;
  }
  ++context.state_count;
  return meter;
}

void change_state(Thread& thread, shared::Label label, SiteId site) {
  exchange_label(thread.labels, label.key, label.value);
  const Busy busy;
  if (busy.nested()) {
    return;
  }
  const Lock lock(context_of(thread).meter_mutex);
  StateMeter* meter = find_meter(thread, label.key);
  if (meter == nullptr) {
    count_drop(shared::Drop::labels);
    return;
  }
  shared::Arena* arena = current_arena();
  const Measures now = arena != nullptr ? measure_own(thread) : Measures{};
  if (arena != nullptr) {
    settle(*arena, *meter, now);
  }
  meter->label = label;
  meter->site = site;
  if (arena != nullptr) {
    enter(*arena, *meter, now);
    send_state(*arena, thread, label);
  }
}

void set_state(Text key_name, Text value) {
  Thread* thread = this_thread();
  if (thread == nullptr) {
    return;
  }
  const TextId key = intern(key_name, key_names);
  if (value.size == 0) {
    change_state(*thread, {key, 0}, 0);
    return;
  }
  const bool full = has_all_state_values(key);
  shared::Site site{shared::SiteKind::state, full ? find_text(value) : intern(value, key), key};
  if (full && find_site(site) == 0) {
    site.name = other_text;
    count_drop(shared::Drop::state_values_merged);
  }
  change_state(*thread, {key, site.name}, intern_site(site));
}

}  // namespace

void restore_labels(Thread& thread, const shared::LabelSet& earlier) {
  copy_labels(thread.labels, earlier);
  for (const StateMeter& meter : context_of(thread).states_in_use()) {
    exchange_label(thread.labels, meter.label.key, meter.label.value);
  }
}

void restart_states(Thread& thread) {
  for (const StateMeter& meter : context_of(thread).states_in_use()) {
    change_state(thread, meter.label, meter.site);
  }
}

void settle_states_from_signal(shared::Arena& arena, Thread& thread) {
  ThreadContext& context = context_of(thread);
  if (context.state_count == 0 || local.busy.load(relaxed) || !context.meter_mutex.try_lock()) {
    return;
  }
  const Measures now = measure_own(thread);
  for (StateMeter& meter : context.states_in_use()) {
    settle(arena, meter, now);
  }
  context.meter_mutex.unlock();
}

void settle_all_states() {
  const Busy busy;
  const Lock registry(registry_mutex);
  shared::Arena* arena = current_arena();
  if (arena == nullptr) {
    return;
  }
  for (Thread& thread : all_threads()) {
    const Lock lock(context_of(thread).meter_mutex);
    for (StateMeter& meter : context_of(thread).states_in_use()) {
      settle(*arena, meter, thread.local == &local ? measure_own(thread) : measure_other(thread, meter));
    }
  }
}

void end_states(Thread& thread) {
  for (const StateMeter& meter : context_of(thread).states_in_use()) {
    change_state(thread, {meter.label.key, 0}, 0);
  }
}

PPROFKIT_EXPORT void pprofkit_set_state_n(const char* key, size_t key_size, const char* value,
                                          size_t value_size) {
  set_state({key, key_size}, {value, value_size});
}

PPROFKIT_EXPORT void pprofkit_set_state(const char* key, const char* value) {
  set_state(Text::of(key), Text::of(value != nullptr ? value : ""));
}

}  // namespace pprofkit::runtime
