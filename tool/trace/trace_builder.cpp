#include "trace/trace_builder.hpp"

#include <algorithm>

#include <pprofkit/profile/text.hpp>

#include "trace/layout.hpp"

namespace pprofkit::trace {
namespace {

// Over seventy years, and small enough that a few times can be added.
constexpr std::uint64_t latest_time = std::uint64_t{1} << 61U;

bool is_time(std::int64_t value) {
  return static_cast<std::uint64_t>(value) < latest_time;
}

bool has_stack(const Event& event) {
  return event.kind == EventKind::cpu_sample || event.kind == EventKind::wait;
}

}  // namespace

bool TraceBuilder::add(const wire::TracePacket& packet) {
  const auto time = static_cast<std::int64_t>(packet.timestamp());
  if (!is_time(time)) {
    return false;
  }
  if (packet.has_record()) {
    return add_record(packet.record(), time);
  }
  return !is_thread_track(packet.track_event().track_uuid()) || add_slice_event(packet.track_event(), time);
}

bool TraceBuilder::add_slice_event(const wire::TrackEvent& event, std::int64_t time) {
  const std::uint64_t thread = thread_of_track(event.track_uuid());
  if (thread >= open_.size()) {
    return false;
  }
  std::vector<Slice>& slices = trace_.threads[thread].slices;
  std::vector<std::size_t>& open = open_[thread].slices;
  // Readers rely on slices being in order and nested, even if the recorded clock stepped back.
  time = std::max(time, open_[thread].last_slice_time);
  open_[thread].last_slice_time = time;
  see(thread, {time, time});
  if (event.type() == wire::TrackEvent::SLICE_BEGIN) {
    if (event.name_iid() == 0 || event.name_iid() > trace_.names.size()) {
      return false;
    }
    open.push_back(slices.size());
    slices.push_back({time, time, static_cast<std::uint32_t>(event.name_iid() - 1),
                      static_cast<std::uint32_t>(open.size() - 1)});
    memory_used_ += sizeof(Slice);
  } else if (event.type() == wire::TrackEvent::SLICE_END && !open.empty()) {
    slices[open.back()].end = time;
    open.pop_back();
  }
  return true;
}

bool TraceBuilder::add_record(const wire::Record& record, std::int64_t time) {
  if (record.has_event()) {
    return add_event(record.event(), time);
  }
  if (record.has_thread()) {
    return add_thread(record.thread());
  }
  if (record.has_name()) {
    const wire::Record::Name& name = record.name();
    trace_.names.push_back({make_valid_utf8(name.text()), make_valid_utf8(name.file()), name.line(),
                            make_valid_utf8(name.module())});
    memory_used_ += sizeof(Name) + name.text().size() + name.file().size() + name.module().size();
  } else if (record.has_labels()) {
    const auto& texts = record.labels().keys_and_values();
    Labels& labels = trace_.label_sets.emplace_back();
    memory_used_ += sizeof(Labels);
    for (int i = 0; i + 1 < texts.size(); i += 2) {
      labels.emplace_back(make_valid_utf8(texts[i]), make_valid_utf8(texts[i + 1]));
      memory_used_ += sizeof(Labels::value_type) + texts[i].size() + texts[i + 1].size();
    }
  } else if (record.has_stack()) {
    const auto& names = record.stack().names();
    if (std::ranges::any_of(names, [&](std::uint32_t name) { return name >= trace_.names.size(); })) {
      return false;
    }
    trace_.stacks.emplace_back(names.begin(), names.end());
    memory_used_ += sizeof(std::vector<std::uint32_t>) + names.size() * sizeof(std::uint32_t);
  }
  return true;
}

bool TraceBuilder::add_thread(const wire::Record::Thread& record) {
  if (record.index() > open_.size()) {
    return false;
  }
  if (record.index() == open_.size()) {
    open_.emplace_back();
    trace_.threads.emplace_back();
    memory_used_ += sizeof(Thread) + sizeof(OpenThings);
  }
  trace_.threads[record.index()].info = {record.pid(), record.tid(), make_valid_utf8(record.name()),
                                         make_valid_utf8(record.process_name())};
  memory_used_ += record.name().size() + record.process_name().size();
  return true;
}

bool TraceBuilder::refers_to_defined(const Event& event) const {
  const bool has_name = event.kind != EventKind::thread_begin && event.kind != EventKind::thread_end &&
                        event.kind != EventKind::cpu_sample && event.kind != EventKind::live_heap;
  const bool has_labels = has_stack(event) || event.kind == EventKind::task;
  return event.thread < open_.size() && (!has_name || event.name < trace_.names.size()) &&
         (!has_labels || event.labels < trace_.label_sets.size()) &&
         (event.kind != EventKind::state || event.id == no_name || event.id < trace_.names.size());
}

bool TraceBuilder::add_event(const wire::Record::Event& record, std::int64_t time) {
  // Later versions may add kinds.
  if (record.kind() > static_cast<std::uint32_t>(EventKind::release)) {
    return true;
  }
  const Event event{.kind = static_cast<EventKind>(record.kind()),
                    .thread = record.thread(),
                    .name = record.name(),
                    .labels = record.labels(),
                    .time = time,
                    .duration = record.duration(),
                    .value = record.value(),
                    .bytes = record.bytes(),
                    .id = record.id(),
                    .number = record.number()};
  if (!refers_to_defined(event) || !is_time(event.duration) || event.kind == EventKind::slice_begin ||
      event.kind == EventKind::slice_end) {
    return false;
  }
  const std::int64_t end = time + event.duration;
  trace_.span.begin = std::min(trace_.span.begin, time);
  see(event.thread, {event.kind == EventKind::task ? end : time, end});
  memory_used_ += sizeof(Event);

  if (event.kind == EventKind::thread_end) {
    open_[event.thread].has_ended = true;
    close(event.thread, trace_.threads[event.thread].life.end);
  } else if (event.kind == EventKind::state) {
    add_state(event);
  } else if (event.kind != EventKind::thread_begin) {
    trace_.events.push_back(event);
  }
  return true;
}

void TraceBuilder::add_state(const Event& event) {
  std::map<std::uint32_t, std::size_t>& states = open_[event.thread].states;
  if (const auto open = states.find(event.name); open != states.end()) {
    Event& previous = trace_.events[open->second];
    previous.duration = std::max<std::int64_t>(event.time - previous.time, 0);
    states.erase(open);
  }
  if (event.id != no_name) {
    states[event.name] = trace_.events.size();
    trace_.events.push_back(event);
  }
}

void TraceBuilder::see(std::uint32_t thread, Span span) {
  Span& life = trace_.threads[thread].life;
  life = std::exchange(open_[thread].is_seen, true)
             ? Span{std::min(life.begin, span.begin), std::max(life.end, span.end)}
             : span;
  trace_.span = {std::min(trace_.span.begin, span.begin), std::max(trace_.span.end, span.end)};
}

void TraceBuilder::close(std::uint32_t thread, std::int64_t time) {
  for (const std::size_t slice : std::exchange(open_[thread].slices, {})) {
    trace_.threads[thread].slices[slice].end = time;
  }
  for (const auto& [key, event] : std::exchange(open_[thread].states, {})) {
    trace_.events[event].duration = time - trace_.events[event].time;
  }
}

Trace TraceBuilder::finish() && {
  trace_.span.begin = std::min(trace_.span.begin, trace_.span.end);
  for (std::uint32_t thread = 0; thread < open_.size(); ++thread) {
    Span& life = trace_.threads[thread].life;
    if (!open_[thread].is_seen) {
      life = trace_.span;
    } else if (!open_[thread].has_ended) {
      life.end = trace_.span.end;
    }
    close(thread, life.end);
  }
  // Stacks are defined after their first use, so a file that was cut short may lack some.
  const std::size_t defined_stacks = trace_.stacks.size();
  for (Event& event : trace_.events) {
    if (has_stack(event) && event.id >= defined_stacks) {
      trace_.stacks.resize(defined_stacks + 1);
      event.id = defined_stacks;
    }
  }
  std::ranges::stable_sort(trace_.events, {}, &Event::time);
  return std::move(trace_);
}

}  // namespace pprofkit::trace
