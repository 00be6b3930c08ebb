#include "trace/sample_tracks.hpp"

#include <algorithm>

#include "trace/layout.hpp"

namespace pprofkit::trace {

void SampleTracks::add(WrittenThread& thread, const Event& event) {
  samples_.push_back({event, thread.info.pid, thread.info.tid});
  thread.steps.push_back({event.time, event.value});
}

// Perfetto wants a running total with each sample, so they go out in time order.
void SampleTracks::write_samples_until(std::int64_t time) {
  const auto time_of = [](const Sample& sample) { return sample.event.time; };
  std::ranges::stable_sort(samples_, {}, time_of);
  const auto later = std::ranges::upper_bound(samples_, time, {}, time_of);
  for (const auto& [event, pid, tid] : std::span(samples_.begin(), later)) {
    stream_.record(event);
    total_cpu_ += event.value;
    wire::PerfSample& perf_sample = *stream_.start(event.time).mutable_perf_sample();
    perf_sample.set_pid(pid);
    perf_sample.set_tid(tid);
    perf_sample.set_callstack_iid(event.id + 1);
    perf_sample.set_timebase_count(total_cpu_);
    stream_.send();
  }
  samples_.erase(samples_.begin(), later);
}

void SampleTracks::write_activity(std::span<WrittenThread* const> threads, std::int64_t end) {
  std::map<std::uint64_t, std::vector<WrittenThread*>> processes;
  for (WrittenThread* thread : threads) {
    processes[thread->process_track].push_back(thread);
  }
  for (const auto& [track, members] : processes) {
    write_process(track, members, end);
  }
  std::erase_if(processes_, [&](const auto& process) { return !processes.contains(process.first); });
  activity_written_until_ = end;
}

void SampleTracks::write_process(std::uint64_t track, std::span<WrittenThread* const> threads,
                                 std::int64_t end) {
  std::vector<Load> loads;
  std::vector<Span> lives;
  Span whole{INT64_MAX, INT64_MIN};
  for (WrittenThread* thread : threads) {
    const std::int64_t begin = std::max(thread->life.begin, thread->steps_begin);
    std::vector<Point> running;
    for (const Span& span : running_spans(thread->steps, begin)) {
      running.push_back({span.begin, 1});
      running.push_back({span.end, 0});
    }
    write_counter(thread->running_track, thread_track(thread->index), "Running", running);
    add_loads(thread->steps, begin, loads);
    thread->steps_begin = thread->steps.empty() ? begin : thread->steps.back().time;
    thread->steps = std::vector<CpuStep>();
    const Span& life = lives.emplace_back(Span{std::max(thread->life.begin, activity_written_until_),
                                               std::max(thread->life.end, activity_written_until_)});
    whole = {std::min(whole.begin, life.begin), std::max(whole.end, life.end)};
  }
  std::vector<Point> cores = cpu_use(loads, whole);
  if (!cores.empty()) {
    cores.push_back({whole.end, 0});
  }
  write_counter(processes_[track].cpu_use, track, "CPU use (cores)", cores);
  write_counter(processes_[track].threads, track, "Threads", open_count(lives, end));
}

void SampleTracks::write_counter(std::uint64_t& track, std::uint64_t parent, const char* name,
                                 const std::vector<Point>& points) {
  if (track == 0 && !points.empty()) {
    track = stream_.new_counter_track(parent, name, wire::TrackDescriptor::Counter::COUNT);
  }
  for (const Point& point : points) {
    stream_.counter(track, point.time, point.value);
  }
}

}  // namespace pprofkit::trace
