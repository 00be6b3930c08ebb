#include "viewer/shrink.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <unordered_set>

#include <fmt/core.h>

#include "base/format.hpp"

namespace pprofkit::viewer {
namespace {

void merge_items(Lane& lane, std::int64_t resolution) {
  std::size_t size = 0;
  std::int64_t longest = 0;
  for (std::size_t i = 0; i < lane.items.size(); ++i) {
    const Item item = lane.items[i];
    const bool joins = size > 0 && item.end - lane.items[size - 1].begin <= resolution;
    if (joins) {
      lane.items[size - 1].end = item.end;
      lane.items[size - 1].count += item.count;
    } else {
      lane.items[size++] = item;
    }
    if (!joins || item.end - item.begin > longest) {
      longest = item.end - item.begin;
      lane.items[size - 1].name = item.name;
      if (!lane.details.empty()) {
        lane.details[size - 1] = lane.details[i];
      }
    }
  }
  lane.items.resize(size);
  lane.details.resize(lane.details.empty() ? 0 : size);
}

// Keeps the highest and the last point of each stretch.
void merge_points(std::vector<trace::Point>& points, std::int64_t resolution) {
  std::vector<trace::Point> kept;
  for (auto first = points.begin(); first != points.end();) {
    const auto end = std::find_if(first, points.end(),
                                  [&](const auto& point) { return point.time - first->time > resolution; });
    const auto highest = std::ranges::max_element(first, end, {}, &trace::Point::value);
    kept.push_back(*highest);
    if (highest != end - 1) {
      kept.push_back(*(end - 1));
    }
    first = end;
  }
  points = std::move(kept);
}

// For each stack or label set, its largest share of any sample type, summed over the rows that use it.
std::vector<double> shares_by(const Document& document, std::uint32_t Row::* id, std::size_t count) {
  std::vector<double> shares(count);
  for_each_set(document, [&](const SampleSet& set) {
    std::vector<double> totals(set.types.size(), 1);
    for (std::size_t i = 0; i < set.values.size(); ++i) {
      totals[i % totals.size()] += std::abs(static_cast<double>(set.values[i]));
    }
    for (std::size_t row = 0; row < set.rows.size(); ++row) {
      double share = 0;
      for (std::size_t column = 0; column < totals.size(); ++column) {
        share = std::max(share, std::abs(static_cast<double>(set.values_of(row)[column])) / totals[column]);
      }
      shares[set.rows[row].*id] += share;
    }
  });
  return shares;
}

std::vector<bool> largest(const std::vector<double>& shares, std::size_t count) {
  std::vector<std::size_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t id) { return shares[id]; });
  std::vector<bool> kept(shares.size());
  for (const std::size_t id : order | std::views::take(count)) {
    kept[id] = true;
  }
  return kept;
}

// For each stack, the one that stands for it.
std::vector<StackId> cut_stacks(Tables& tables, const std::vector<bool>& kept) {
  const auto extend = [](std::uint64_t hash, FrameId frame) {
    hash = (hash + frame + 1) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32U);
  };
  std::unordered_set<std::uint64_t> kept_paths;
  for (StackId id = 0; id < kept.size(); ++id) {
    std::uint64_t path = 0;
    for (const FrameId frame :
         tables.stack(id).first(kept[id] ? tables.stack(id).size() : 0) | std::views::reverse) {
      path = extend(path, frame);
      kept_paths.insert(path);
    }
  }
  const FrameId marker = tables.add_frame({.function = "(small stacks, merged)", .module = "[none]"}, 0);
  std::vector<StackId> replacements(kept.size());
  for (StackId id = 0; id < kept.size(); ++id) {
    const std::span<const FrameId> stack = tables.stack(id);
    std::size_t shared = 0;
    for (std::uint64_t path = 0; shared < stack.size(); ++shared) {
      path = extend(path, stack[stack.size() - 1 - shared]);
      if (!kept_paths.contains(path)) {
        break;
      }
    }
    std::vector<FrameId> cut{marker};
    cut.insert(cut.end(), stack.end() - shared, stack.end());
    replacements[id] = shared == stack.size() ? id : tables.add_stack(cut);
  }
  return replacements;
}

}  // namespace

std::size_t size_of(const Timeline& timeline) {
  std::size_t size = timeline.samples ? timeline.samples->rows.size() : 0;
  for_each_lane(timeline, [&](const Lane& lane) { size += lane.items.size(); });
  for (const TimelineProcess& process : timeline.processes) {
    for (const Counter& counter : process.counters) {
      size += counter.points.size();
    }
  }
  return size;
}

void shrink_timeline(Timeline& timeline, std::size_t limit) {
  while (size_of(timeline) > limit && timeline.resolution <= timeline.duration) {
    timeline.resolution = std::max<std::int64_t>(2 * timeline.resolution, 125);
    for_each_lane(timeline, [&](Lane& lane) { merge_items(lane, timeline.resolution); });
    for (TimelineProcess& process : timeline.processes) {
      for (Counter& counter : process.counters) {
        merge_points(counter.points, timeline.resolution);
      }
    }
    // A thread's samples are at least a millisecond apart.
    if (timeline.samples && timeline.resolution > 1'000'000) {
      combine_rows(*timeline.samples, 0, timeline.resolution);
    }
  }
}

void shrink_samples(Document& document, std::size_t kept) {
  Tables& tables = *document.tables;
  const std::vector<bool> kept_labels =
      largest(shares_by(document, &Row::labels, tables.label_sets().size()), kept);
  const std::vector<StackId> stacks =
      cut_stacks(tables, largest(shares_by(document, &Row::stack, tables.stack_count()), kept));
  for_each_set(document, [&](SampleSet& set) {
    for (Row& row : set.rows) {
      row.stack = stacks[row.stack];
      row.labels = kept_labels[row.labels] ? row.labels : profile::no_labels;
    }
    combine_rows(set);
  });
  document.kept_stacks = kept;
}

std::vector<std::string> shrinking_notes(const Document& document) {
  std::vector<std::string> notes;
  if (document.timeline && document.timeline->resolution > 0) {
    notes.push_back(
        fmt::format("To keep this page small, whatever lies within {} on a line of the timeline is merged. "
                    "`pprofkit view` keeps more than a saved report, and the trace file has everything.",
                    base::format_duration(document.timeline->resolution)));
  }
  if (document.kept_stacks > 0) {
    notes.push_back(
        fmt::format("To keep this page small, all but the {} costliest stacks and label sets are merged. The "
                    "total is exact, and `pprofkit view` shows them all.",
                    base::format_count(static_cast<std::int64_t>(document.kept_stacks))));
  }
  return notes;
}

}  // namespace pprofkit::viewer
