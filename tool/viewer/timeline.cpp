#include "viewer/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "run/modes.hpp"

namespace pprofkit::viewer {
namespace {

using trace::Event;
using trace::EventKind;

void append(Lane& lane, Item item) {
  if (!lane.items.empty()) {
    item.begin = std::max(item.begin, lane.items.back().end);
    item.end = std::max(item.begin, item.end);
  }
  lane.items.push_back(item);
}

Lane& only_lane(std::vector<Track>& tracks, TrackKind kind, const std::string& name) {
  const auto found = std::ranges::find_if(
      tracks, [&](const Track& track) { return track.kind == kind && track.name == name; });
  return (found != tracks.end() ? *found : tracks.emplace_back(Track{kind, name, std::vector<Lane>(1)}))
      .lanes[0];
}

// Gives each task the topmost lane that is free when it begins.
class TaskLanes {
 public:
  void add(const Item& item, const Detail& detail) {
    for (; !busy_.empty() && busy_.begin()->first <= item.begin; busy_.erase(busy_.begin())) {
      free_.insert(busy_.begin()->second);
    }
    const std::size_t lane = free_.empty() ? lanes_.size() : free_.extract(free_.begin()).value();
    lanes_.resize(std::max(lanes_.size(), lane + 1));
    lanes_[lane].items.push_back(item);
    lanes_[lane].details.push_back(detail);
    busy_.emplace(item.end, lane);
  }

  std::vector<Lane> take() { return std::move(lanes_); }

 private:
  std::vector<Lane> lanes_;
  std::multimap<std::int64_t, std::size_t> busy_;
  std::set<std::size_t> free_;
};

struct ProcessParts {
  std::vector<std::uint32_t> threads;
  TaskLanes tasks;
  std::vector<trace::Point> heap;
  std::map<std::string, std::vector<trace::Point>> counters;
};

// A thread that is not waiting counts as running. That time goes to the stack of its next sample.
struct Awake {
  std::int64_t since = 0;
  std::vector<trace::Span> unsampled;
};

class Arranger {
 public:
  Arranger(trace::Trace trace, Tables& tables)
      : trace_(std::move(trace)), tables_(tables), origin_(trace_.span.begin), steps_(trace_.threads.size()) {
    has_waits_ = std::ranges::count(trace_.events, EventKind::wait, &Event::kind) > 0;
    samples_.types.push_back({run::sample_types_of(run::Mode::cpu).back()});
    if (has_waits_) {
      samples_.types.push_back({run::sample_types_of(run::Mode::wall).back()});
    }
    for (const trace::Name& name : trace_.names) {
      names_.push_back(tables_.add_string(name.text));
    }
    add_stacks();
    for (std::uint32_t index = 0; index < trace_.threads.size(); ++index) {
      add_thread(index);
    }
    for (const Event& event : trace_.events) {
      add(event);
    }
  }

  Timeline finish() {
    Timeline timeline{.origin = origin_, .duration = trace_.span.end - origin_, .slices = slice_count_};
    for (auto& [pid, parts] : processes_) {
      timeline.processes.push_back(finish_process(pid, parts, timeline.duration));
    }
    std::ranges::stable_sort(timeline.processes, {},
                             [](const auto& process) { return process.threads[0].life.begin; });
    // Each row is one sample.
    for (const std::int64_t value : samples_.values) {
      samples_.doubts.push_back(
          {static_cast<double>(value) * static_cast<double>(value), value != 0 ? 1.0 : 0.0});
    }
    if (!samples_.rows.empty()) {
      timeline.samples = std::move(samples_);
    }
    return timeline;
  }

 private:
  void add_stacks() {
    std::vector<std::optional<FrameId>> frames(trace_.names.size());
    std::vector<FrameId> stack;
    for (const std::vector<std::uint32_t>& names : trace_.stacks) {
      stack.clear();
      for (const std::uint32_t id : names) {
        const trace::Name& name = trace_.names[id];
        if (!frames[id]) {
          // A trace without modules says nothing of a function that has no source file.
          const std::string_view module =
              name.module.empty() && name.file.empty() ? "[unknown]" : std::string_view(name.module);
          frames[id] = tables_.add_frame({name.text, name.file, module}, name.line);
        }
        stack.push_back(*frames[id]);
      }
      stacks_.push_back(tables_.add_stack(stack));
    }
  }

  void add_thread(std::uint32_t index) {
    trace::Thread& thread = trace_.threads[index];
    processes_[thread.info.pid].threads.push_back(index);
    threads_.push_back(
        {index, thread.info.tid, thread.info.name, {thread.life.begin - origin_, thread.life.end - origin_}});
    awake_.push_back({threads_.back().life.begin});
    if (thread.slices.empty()) {
      return;
    }
    slice_count_ += thread.slices.size();
    std::vector<Lane>& lanes = threads_.back().tracks.emplace_back(Track{TrackKind::slices}).lanes;
    for (const trace::Slice& slice : std::exchange(thread.slices, {})) {
      if (slice.depth == lanes.size()) {
        lanes.emplace_back();
      }
      append(lanes[slice.depth], {slice.begin - origin_, slice.end - origin_, names_[slice.name]});
    }
  }

  // The same keys as in the profiles, so that one filter suits both.
  LabelSetId labels_of(const Event& event, const char* key, const std::string& value) {
    const auto [entry, is_new] =
        label_sets_.try_emplace({event.labels, event.thread, tables_.add_string(value), event.kind});
    if (is_new) {
      const trace::ThreadInfo& thread = trace_.threads[event.thread].info;
      const trace::Labels& own = trace_.label_sets[event.labels];
      std::map<std::string, std::string> labels(own.begin(), own.end());
      labels.try_emplace(key, value);
      if (event.kind != EventKind::task) {
        labels.try_emplace("thread", thread.name);
      }
      labels.try_emplace("pid", std::to_string(thread.pid));
      entry->second = tables_.add_labels({labels.begin(), labels.end()});
    }
    return entry->second;
  }

  void add_sample(const Event& event) {
    std::vector<trace::CpuStep>& steps = steps_[event.thread];
    const std::int64_t time = event.time - origin_;
    const std::int64_t previous = steps.empty() ? threads_[event.thread].life.begin : steps.back().time;
    const std::int64_t duration = std::clamp<std::int64_t>(event.value, 0, time - previous);
    steps.push_back({time, event.value});
    const LabelSetId labels = labels_of(event, "wait", "");
    samples_.rows.push_back({stacks_[event.id], labels, event.thread, time - duration, duration});
    samples_.values.push_back(event.value);
    if (has_waits_) {
      samples_.values.push_back(0);
      note_awake_until(event.thread, time);
      for (const trace::Span& span : std::exchange(awake_[event.thread].unsampled, {})) {
        add_wall_row(event, "running", span);
      }
    }
  }

  void note_awake_until(std::uint32_t thread, std::int64_t time) {
    Awake& awake = awake_[thread];
    if (time > awake.since) {
      awake.unsampled.push_back({std::exchange(awake.since, time), time});
    }
  }

  void add_wall_row(const Event& event, const std::string& wait, trace::Span span) {
    const std::int64_t duration = span.end - span.begin;
    samples_.rows.push_back(
        {stacks_[event.id], labels_of(event, "wait", wait), event.thread, span.begin, duration});
    samples_.values.insert(samples_.values.end(), {0, duration});
  }

  std::uint32_t task_number(std::uint64_t id) { return tasks_.try_emplace(id, tasks_.size()).first->second; }

  void add(const Event& event) {
    std::vector<Track>& tracks = threads_[event.thread].tracks;
    ProcessParts& process = processes_[trace_.threads[event.thread].info.pid];
    const std::int64_t time = event.time - origin_;
    const auto name = [&]() -> const std::string& { return trace_.names[event.name].text; };
    const auto item = [&](std::size_t named) { return Item{time, time + event.duration, names_[named]}; };
    const auto task = [&] { return task_number(event.id); };
    const auto add_with_detail = [&](Lane& lane, const Detail& detail) {
      append(lane, item(event.name));
      lane.details.push_back(detail);
    };
    switch (event.kind) {
      case EventKind::task:
        process.tasks.add(item(event.name),
                          {task(), labels_of(event, "task", name()), 0, event.value, event.bytes});
        break;
      case EventKind::task_segment:
        add_with_detail(only_lane(tracks, TrackKind::segments, "tasks"),
                        {.task = task(), .parent = event.value != 0 ? task_number(event.value) : task()});
        break;
      case EventKind::release:
        add_with_detail(only_lane(tracks, TrackKind::releases, "releases"), {.task = task()});
        break;
      case EventKind::state:
        append(only_lane(tracks, TrackKind::state, name()), item(event.id));
        break;
      case EventKind::log:
        append(only_lane(tracks, TrackKind::log, "log"), item(event.name));
        break;
      case EventKind::counter:
        process.counters[name()].push_back({time, std::isfinite(event.number) ? event.number : 0});
        break;
      case EventKind::live_heap:
        process.heap.push_back({time, static_cast<double>(event.bytes)});
        break;
      case EventKind::cpu_sample:
        add_sample(event);
        break;
      case EventKind::wait:
        add_with_detail(only_lane(tracks, TrackKind::waits, ""), {.stack = stacks_[event.id]});
        add_wall_row(event, name(), {time, time + event.duration});
        note_awake_until(event.thread, time);
        awake_[event.thread].since = std::max(awake_[event.thread].since, time + event.duration);
        break;
      default:
        break;
    }
  }

  TimelineProcess finish_process(std::int32_t pid, ProcessParts& parts, std::int64_t duration) {
    TimelineProcess process{pid, trace_.threads[parts.threads.back()].info.process_name};
    std::vector<trace::Load> loads;
    std::vector<trace::Span> lives;
    for (const std::uint32_t index : parts.threads) {
      TimelineThread& thread = process.threads.emplace_back(std::move(threads_[index]));
      lives.push_back(thread.life);
      for (const trace::Span& span : trace::running_spans(steps_[index], thread.life.begin)) {
        append(only_lane(thread.tracks, TrackKind::running, ""), {span.begin, span.end});
      }
      trace::add_loads(steps_[index], thread.life.begin, loads);
    }
    std::ranges::stable_sort(process.threads, {}, [&](const TimelineThread& thread) {
      return std::pair(thread.tid != pid, thread.life.begin);
    });

    const auto add_counter = [&](const std::string& name, const char* unit,
                                 std::vector<trace::Point> points) {
      if (!points.empty()) {
        process.counters.push_back({name, unit, std::move(points)});
      }
    };
    add_counter("CPU use", "cores", trace::cpu_use(loads, {0, duration}));
    add_counter("Live heap", "bytes", std::move(parts.heap));
    if (lives.size() > 1) {
      add_counter("Threads", "count", trace::open_count(lives, duration));
    }
    for (auto& [name, points] : parts.counters) {
      add_counter(name, "", std::move(points));
    }
    if (std::vector<Lane> lanes = parts.tasks.take(); !lanes.empty()) {
      process.tracks.push_back({TrackKind::tasks, "", std::move(lanes)});
    }
    return process;
  }

  trace::Trace trace_;
  Tables& tables_;
  std::int64_t origin_;
  bool has_waits_ = false;
  std::size_t slice_count_ = 0;
  std::vector<StringId> names_;
  std::vector<StackId> stacks_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, EventKind>, LabelSetId> label_sets_;
  std::unordered_map<std::uint64_t, std::uint32_t> tasks_;
  std::vector<std::vector<trace::CpuStep>> steps_;
  std::vector<Awake> awake_;
  std::vector<TimelineThread> threads_;
  std::map<std::int32_t, ProcessParts> processes_;
  SampleSet samples_{.name = "trace"};
};

}  // namespace

Timeline make_timeline(trace::Trace trace, Tables& tables) {
  return Arranger(std::move(trace), tables).finish();
}

}  // namespace pprofkit::viewer
