#include "trace/writer.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include <pprofkit/profile/text.hpp>

#include "trace/event_tracks.hpp"
#include "trace/layout.hpp"
#include "trace/sample_tracks.hpp"

namespace pprofkit::trace {
namespace {

constexpr std::int64_t samples_between_flushes = 50'000;
constexpr std::int64_t samples_between_activities = 500'000;
constexpr std::int64_t samples_like_a_thread = 16;

struct ThreadState : WrittenThread {
  std::uint32_t id = 0;
  bool has_ended = false;
  std::uint32_t open_slices = 0;
  std::optional<Event> growing_wait;
};

struct Process {
  std::uint64_t track = 0;
  std::string name;
};

}  // namespace

class Writer::State {
 public:
  State(std::function<void(std::string_view)> write_bytes, Dictionary& dictionary)
      : dictionary_(dictionary), stream_(std::move(write_bytes)) {}

  void add(const Event& event) {
    ThreadState& thread = thread_of(event);
    // A task is reported by the thread that finished it, which may be younger than the task.
    if (event.kind != EventKind::task && !thread.has_ended) {
      thread.life.begin = std::min(thread.life.begin, event.time);
      thread.life.end = std::max(thread.life.end, event.time + event.duration);
    }
    last_time_ = std::max(last_time_, event.time + event.duration);

    if (event.kind == EventKind::slice_begin) {
      const Definitions::DefinedName name = definitions_.name(event.name);
      stream_.slice_begin(thread_track(thread.index), event.time, name.number + 1, name.has_location);
      ++thread.open_slices;
    } else if (event.kind != EventKind::slice_end) {
      add_other(thread, event);
    } else if (thread.open_slices > 0) {
      stream_.slice_end(thread_track(thread.index), event.time);
      --thread.open_slices;
    }
  }

  void flush() {
    // Threads are read in turn, so an earlier sample may still come.
    constexpr std::int64_t greatest_disorder_ns = 200'000'000;
    for (auto& [id, thread] : threads_) {
      describe_if_renamed(thread);
    }
    definitions_.write_stacks();
    sample_tracks_.write_samples_until(last_time_ - greatest_disorder_ns);
    stream_.flush();
  }

  void finish() {
    for (auto& [id, thread] : threads_) {
      close(thread, thread.has_ended ? thread.life.end : last_time_);
      write_wait(thread);
      describe_if_renamed(thread);
    }
    definitions_.write_stacks();
    sample_tracks_.write_samples_until(INT64_MAX);
    write_activity();
    stream_.start().mutable_record()->set_finished(true);
    stream_.send();
    stream_.flush();
  }

 private:
  ThreadState& thread_of(const Event& event) {
    if (last_thread_ == nullptr || last_thread_->id != event.thread) {
      const auto [entry, is_new] = threads_.try_emplace(event.thread);
      last_thread_ = &entry->second;
      if (is_new) {
        const std::int64_t time = event.time + (event.kind == EventKind::task ? event.duration : 0);
        entry->second = {{.index = thread_count_++, .life = {time, time}}, event.thread};
        describe(entry->second);
      }
    }
    return *last_thread_;
  }

  // And forgets the threads that have ended.
  void write_activity() {
    std::vector<WrittenThread*> written;
    for (auto& [id, thread] : threads_) {
      thread.life.end = thread.has_ended ? thread.life.end : last_time_;
      written.push_back(&thread);
    }
    sample_tracks_.write_activity(written, last_time_);
    std::erase_if(threads_, [](const auto& entry) { return entry.second.has_ended; });
    last_thread_ = nullptr;
  }

  // Counts what is held in memory, in samples.
  void hold(std::int64_t amount) {
    const std::int64_t before = std::exchange(held_, held_ + amount);
    if (before / samples_between_flushes != held_ / samples_between_flushes) {
      flush();
    }
    if (held_ >= samples_between_activities) {
      write_activity();
      held_ = 0;
    }
  }

  void describe_if_renamed(ThreadState& thread) {
    if (make_valid_utf8(dictionary_.thread(thread.id).name) != thread.info.name) {
      describe(thread);
    }
  }

  std::uint64_t describe_process(const ThreadInfo& info) {
    Process& process = processes_[info.pid];
    if (process.track == 0 || process.name != info.process_name) {
      process = {process.track == 0 ? stream_.new_uuid() : process.track, info.process_name};
      wire::TrackDescriptor& track = *stream_.start().mutable_track_descriptor();
      track.set_uuid(process.track);
      track.mutable_process()->set_pid(info.pid);
      track.mutable_process()->set_process_name(info.process_name);
      stream_.send();
    }
    return process.track;
  }

  void describe(ThreadState& thread) {
    ThreadInfo& info = thread.info;
    info = dictionary_.thread(thread.id);
    info.name = make_valid_utf8(info.name);
    info.process_name = make_valid_utf8(info.process_name);
    thread.process_track = describe_process(info);

    wire::TracePacket& packet = stream_.start();
    packet.mutable_track_descriptor()->set_uuid(thread_track(thread.index));
    wire::TrackDescriptor::Thread& descriptor = *packet.mutable_track_descriptor()->mutable_thread();
    descriptor.set_pid(info.pid);
    descriptor.set_tid(info.tid);
    descriptor.set_thread_name(info.name);
    wire::Record::Thread& record = *packet.mutable_record()->mutable_thread();
    record.set_index(thread.index);
    record.set_pid(info.pid);
    record.set_tid(info.tid);
    record.set_name(info.name);
    record.set_process_name(info.process_name);
    stream_.send();
  }

  void add_other(ThreadState& thread, const Event& event) {
    if (event.kind == EventKind::cpu_sample) {
      sample_tracks_.add(thread, {.kind = event.kind,
                                  .thread = thread.index,
                                  .labels = definitions_.labels(event.labels),
                                  .time = event.time,
                                  .value = event.value,
                                  .id = definitions_.stack(event.id)});
      hold(1);
    } else if (event.kind == EventKind::wait) {
      add_wait(thread, event);
    } else if (event.kind == EventKind::thread_end) {
      close(thread, std::max(event.time, thread.life.end));
      thread.has_ended = true;
      write_wait(thread);
      write(thread, event);
      event_tracks_.forget(thread);
      hold(samples_like_a_thread);
    } else {
      write(thread, event);
    }
  }

  // Once exactly, with the file's own numbers, and once for Perfetto.
  void write(const ThreadState& thread, const Event& event) {
    Event record = event;
    record.thread = thread.index;
    record.name = definitions_.name(event.name).number;
    const bool has_labels = event.kind == EventKind::task || event.kind == EventKind::wait;
    record.labels = has_labels ? definitions_.labels(event.labels) : 0;
    if (event.kind == EventKind::state) {
      record.id = definitions_.name(event.id).number;
    } else if (event.kind == EventKind::wait) {
      record.id = definitions_.stack(event.id);
    }
    stream_.record(record);
    event_tracks_.add(thread, event);
  }

  // A long wait arrives as one event for each look at the thread.
  void add_wait(ThreadState& thread, Event event) {
    if (std::optional<Event>& wait = thread.growing_wait) {
      const std::int64_t wait_end = wait->time + wait->duration;
      const std::int64_t end = std::max(wait_end, event.time + event.duration);
      if (event.time <= wait_end && event.name == wait->name && event.id == wait->id &&
          event.labels == wait->labels) {
        wait->duration = end - wait->time;
        return;
      }
      event.time = std::max(event.time, wait_end);
      event.duration = end - event.time;
      write_wait(thread);
    }
    thread.growing_wait = event;
  }

  void write_wait(ThreadState& thread) {
    if (const std::optional<Event> wait = std::exchange(thread.growing_wait, std::nullopt)) {
      write(thread, *wait);
    }
  }

  void close(ThreadState& thread, std::int64_t time) {
    for (; thread.open_slices > 0; --thread.open_slices) {
      stream_.slice_end(thread_track(thread.index), time);
    }
    event_tracks_.close_states(thread, time);
  }

  Dictionary& dictionary_;
  PacketStream stream_;
  Definitions definitions_{stream_, dictionary_};
  EventTracks event_tracks_{stream_, definitions_};
  SampleTracks sample_tracks_{stream_};
  std::map<std::uint32_t, ThreadState> threads_;
  ThreadState* last_thread_ = nullptr;
  std::uint32_t thread_count_ = 0;
  std::int64_t held_ = 0;
  std::map<std::int32_t, Process> processes_;
  std::int64_t last_time_ = 0;
};

Writer::Writer(std::function<void(std::string_view)> write_bytes, Dictionary& dictionary)
    : state_(std::make_unique<State>(std::move(write_bytes), dictionary)) {}

Writer::~Writer() = default;

void Writer::add(const Event& event) {
  state_->add(event);
}

void Writer::flush() {
  state_->flush();
}

void Writer::finish() {
  state_->finish();
}

}  // namespace pprofkit::trace
