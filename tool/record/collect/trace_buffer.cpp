#include "record/collect/trace_buffer.hpp"

#include <algorithm>

#include "trace/writer.hpp"

namespace pprofkit::record {
namespace {

constexpr std::size_t max_events = 2'000'000;

}  // namespace

void TraceBuffer::add(const trace::Event& event, std::size_t sharers) {
  while (events_.size() * sharers >= max_events) {
    forget_oldest();
    ++overflow_count_;
  }
  events_.push_back(event);
}

void TraceBuffer::forget_before(std::int64_t time) {
  while (!events_.empty() && events_.front().time + events_.front().duration < time) {
    forget_oldest();
  }
}

void TraceBuffer::forget_oldest() {
  const trace::Event& event = events_.front();
  if (event.kind == trace::EventKind::slice_begin) {
    open_by_thread_[event.thread].slices.push_back(event);
  } else if (event.kind == trace::EventKind::slice_end && !open_by_thread_[event.thread].slices.empty()) {
    open_by_thread_[event.thread].slices.pop_back();
  } else if (event.kind == trace::EventKind::state) {
    open_by_thread_[event.thread].states[event.name] = event;
  } else if (event.kind == trace::EventKind::thread_end) {
    open_by_thread_.erase(event.thread);
  }
  forgotten_until_ = std::max(forgotten_until_, event.time);
  events_.pop_front();
}

std::string TraceBuffer::encode(trace::Dictionary& dictionary) const {
  // What began long ago is cut to the window, or it would stretch the timeline.
  std::int64_t start = forgotten_until_;
  for (const trace::Event& event : events_) {
    start = event.duration == 0 ? std::min(start, event.time) : start;
  }
  std::string bytes;
  trace::Writer writer([&](std::string_view piece) { bytes += piece; }, dictionary);
  const auto add_cut = [&](trace::Event event) {
    event.time = std::max(event.time, start);
    writer.add(event);
  };
  for (const auto& [thread, open] : open_by_thread_) {
    for (const trace::Event& event : open.slices) {
      add_cut(event);
    }
    for (const auto& [key, event] : open.states) {
      add_cut(event);
    }
  }
  for (const trace::Event& event : events_) {
    writer.add(event);
  }
  writer.finish();
  return bytes;
}

}  // namespace pprofkit::record
