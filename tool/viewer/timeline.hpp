#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/reader.hpp"
#include "viewer/samples.hpp"

// A trace, arranged as the page draws it. Times are nanoseconds from the origin.
namespace pprofkit::viewer {

struct Item {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  StringId name = 0;
  std::uint32_t count = 1;  // How many were merged into it. It then has the name of the longest.
};

struct Detail {
  std::uint32_t task = 0;
  LabelSetId labels = 0;
  StackId stack = 0;
  std::int64_t cpu = 0;
  std::int64_t bytes = 0;
  std::uint32_t parent = 0;  // Of a segment's task, or that task itself.
};

// One line of the timeline: in order, and never overlapping.
struct Lane {
  std::vector<Item> items;
  std::vector<Detail> details;  // One for each item, for tasks, their segments, releases and waits.
};

enum class TrackKind : std::uint8_t { slices, segments, state, log, running, waits, tasks, releases };

struct Track {
  TrackKind kind{};
  std::string name;
  std::vector<Lane> lanes;
};

struct Counter {
  std::string name;
  std::string unit;
  std::vector<trace::Point> points;
};

struct TimelineThread {
  std::uint32_t index = 0;
  std::int32_t tid = 0;
  std::string name;
  trace::Span life;
  std::vector<Track> tracks;
};

struct TimelineProcess {
  std::int32_t pid = 0;
  std::string name;
  std::vector<Counter> counters;
  std::vector<Track> tracks;
  std::vector<TimelineThread> threads;
};

struct Timeline {
  std::int64_t origin = 0;
  std::int64_t duration = 0;
  std::size_t slices = 0;
  std::vector<TimelineProcess> processes;
  // CPU samples, and waits if there are any, with their times.
  std::optional<SampleSet> samples;
  // Runs of items shorter than this were merged.
  std::int64_t resolution = 0;
};

Timeline make_timeline(trace::Trace trace, Tables& tables);

// Works for a const timeline too.
template <typename AnyTimeline, typename Visit>
void for_each_lane(AnyTimeline& timeline, const Visit& visit) {
  const auto visit_all = [&](auto& tracks) {
    for (auto& track : tracks) {
      for (auto& lane : track.lanes) {
        visit(lane);
      }
    }
  };
  for (auto& process : timeline.processes) {
    visit_all(process.tracks);
    for (auto& thread : process.threads) {
      visit_all(thread.tracks);
    }
  }
}

}  // namespace pprofkit::viewer
