#include "trace/event_tracks.hpp"

#include <utility>

#include "trace/layout.hpp"

namespace pprofkit::trace {
namespace {

using Counter = wire::TrackDescriptor::Counter;

void annotate(wire::TrackEvent& event, const std::string& key, std::int64_t value) {
  wire::TrackEvent::DebugAnnotation& annotation = *event.add_debug_annotations();
  annotation.set_name(key);
  annotation.set_int_value(value);
}

void annotate(wire::TrackEvent& event, const Labels& labels) {
  for (const auto& [key, value] : labels) {
    wire::TrackEvent::DebugAnnotation& annotation = *event.add_debug_annotations();
    annotation.set_name(key);
    annotation.set_string_value(value);
  }
}

}  // namespace

void EventTracks::add(const WrittenThread& thread, const Event& event) {
  switch (event.kind) {
    case EventKind::task_segment:
      add_task_segment(thread, event);
      break;
    case EventKind::task:
      add_task(thread, event);
      break;
    case EventKind::state:
      add_state(thread, event);
      break;
    case EventKind::counter:
      add_counter(thread, event);
      break;
    case EventKind::live_heap:
      add_live_heap(thread, event);
      break;
    case EventKind::log:
      add_log(thread, event);
      break;
    case EventKind::release:
      add_release(thread, event);
      break;
    case EventKind::wait:
      add_wait(thread, event);
      break;
    default:
      break;
  }
}

void EventTracks::close_states(const WrittenThread& thread, std::int64_t time) {
  for (auto& [key, state] : threads_[thread.index].states) {
    if (std::exchange(state.is_open, false)) {
      stream_.slice_end(state.uuid, time);
    }
  }
}

void EventTracks::add_task_segment(const WrittenThread& thread, const Event& event) {
  const std::uint64_t track = child_track(thread, &ThreadTracks::segments, "Work for tasks");
  wire::TrackEvent& slice =
      start_slice(track, event, "task_segment", "for task: " + definitions_.text_of(event.name));
  slice.add_flow_ids(event.id);
  annotate(slice, "task_id", static_cast<std::int64_t>(event.id));
  send_slice(track, event);
}

void EventTracks::add_task(const WrittenThread& thread, const Event& event) {
  std::multimap<std::int64_t, std::uint64_t>& tracks = processes_[thread.process_track].tasks;
  std::uint64_t track = 0;
  if (auto free = tracks.upper_bound(event.time); free != tracks.begin()) {
    track = (--free)->second;
    tracks.erase(free);
  } else {
    track = stream_.new_track(thread.process_track, "Tasks");
  }
  tracks.emplace(event.time + event.duration, track);

  wire::TrackEvent& slice = start_slice(track, event, "task", "task: " + definitions_.text_of(event.name));
  annotate(slice, "task_id", static_cast<std::int64_t>(event.id));
  annotate(slice, "cpu_ns", event.value);
  annotate(slice, "allocated_bytes", event.bytes);
  annotate(slice, definitions_.labels_of(event.labels));
  send_slice(track, event);
}

void EventTracks::add_state(const WrittenThread& thread, const Event& event) {
  const std::string key = definitions_.text_of(event.name);
  StateTrack& state = threads_[thread.index].states[event.name];
  if (state.uuid == 0) {
    state.uuid = stream_.new_track(thread_track(thread.index), key);
  }
  if (std::exchange(state.is_open, event.id != no_name)) {
    stream_.slice_end(state.uuid, event.time);
  }
  if (state.is_open) {
    start_slice(state.uuid, event, "state", key + ": " + definitions_.text_of(event.id));
    stream_.send();
  }
}

void EventTracks::add_counter(const WrittenThread& thread, const Event& event) {
  std::uint64_t& track = processes_[thread.process_track].counters[event.name];
  if (track == 0) {
    track = stream_.new_counter_track(thread.process_track, definitions_.text_of(event.name),
                                      Counter::UNSPECIFIED);
  }
  stream_.counter(track, event.time, event.number);
}

void EventTracks::add_live_heap(const WrittenThread& thread, const Event& event) {
  std::uint64_t& track = processes_[thread.process_track].heap;
  if (track == 0) {
    track = stream_.new_counter_track(thread.process_track, "Live heap", Counter::BYTES);
  }
  stream_.counter(track, event.time, static_cast<double>(event.bytes));
}

void EventTracks::add_log(const WrittenThread& thread, const Event& event) {
  const std::uint64_t track = child_track(thread, &ThreadTracks::log, "Log");
  wire::TrackEvent& instant = stream_.start_event(wire::TrackEvent::INSTANT, track, event.time);
  instant.add_categories("log");
  instant.set_name(definitions_.text_of(event.name));
  stream_.send();
}

void EventTracks::add_release(const WrittenThread& thread, const Event& event) {
  const std::uint64_t track = child_track(thread, &ThreadTracks::releases, "Let tasks go on");
  wire::TrackEvent& instant = stream_.start_event(wire::TrackEvent::INSTANT, track, event.time);
  instant.add_categories("release");
  instant.set_name(definitions_.text_of(event.name));
  annotate(instant, "task_id", static_cast<std::int64_t>(event.id));
  stream_.send();
}

void EventTracks::add_wait(const WrittenThread& thread, const Event& event) {
  const std::uint64_t track = child_track(thread, &ThreadTracks::waits, "Waiting");
  annotate(start_slice(track, event, "wait", "waiting: " + definitions_.text_of(event.name)),
           definitions_.labels_of(event.labels));
  send_slice(track, event);
}

std::uint64_t EventTracks::child_track(const WrittenThread& thread, std::uint64_t ThreadTracks::* which,
                                       const char* name) {
  std::uint64_t& uuid = threads_[thread.index].*which;
  if (uuid == 0) {
    uuid = stream_.new_track(thread_track(thread.index), name);
  }
  return uuid;
}

wire::TrackEvent& EventTracks::start_slice(std::uint64_t track, const Event& event, const char* category,
                                           const std::string& name) {
  wire::TrackEvent& slice = stream_.start_event(wire::TrackEvent::SLICE_BEGIN, track, event.time);
  slice.add_categories(category);
  slice.set_name(name);
  return slice;
}

void EventTracks::send_slice(std::uint64_t track, const Event& event) {
  stream_.send();
  stream_.slice_end(track, event.time + event.duration);
}

}  // namespace pprofkit::trace
