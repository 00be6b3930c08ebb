#include "record/memory/growth.hpp"

#include <array>
#include <cmath>

namespace pprofkit::record {
namespace {

constexpr double least_growth_bytes = 32 << 10;
constexpr std::int64_t shortest_judged_ns = 1'000'000'000;

}  // namespace

GrowthWatch::Level GrowthWatch::Levels::of(StackId stack) const {
  const auto level = stacks.find(stack);
  return level != stacks.end() ? level->second : Level{};
}

void GrowthWatch::look(const HeapAccounts& accounts, std::int64_t time_ns) {
  if (!series_.is_due(time_ns)) {
    return;
  }
  Levels levels{time_ns, accounts.live_bytes()};
  // So at most 10,000 stacks are kept.
  const double least_bytes = std::max(least_growth_bytes / 8, levels.bytes / 10'000);
  for (const auto& [stack, account] : accounts.stacks()) {
    if (account.live_bytes >= least_bytes) {
      levels.stacks[stack] = {account.live_bytes, account.live_variance, account.changes_variance};
    }
  }
  series_.add(std::move(levels));
}

std::vector<GrowingStack> GrowthWatch::growing(std::span<const Census> moments) const {
  std::vector<Levels> resident;
  for (const Census& census : moments) {
    // At such a moment a vector has both its old and its new storage.
    if (census.was_asked) {
      continue;
    }
    Levels& levels = resident.emplace_back(Levels{census.time_ns, census.bytes});
    for (const ResidentRow& row : census.rows) {
      if (row.place && !row.is_estimate && row.part != run::MemoryPart::files) {
        levels.stacks[row.place->stack].bytes += row.bytes;
      }
    }
  }
  // Any other moment may also catch a vector while it is being copied.
  for (std::size_t index = 0; index + 1 < resident.size(); ++index) {
    for (auto& [stack, level] : resident[index].stacks) {
      level.bytes = std::min(level.bytes, resident[index + 1].of(stack).bytes);
    }
  }
  std::vector<GrowingStack> growing = growing_in(series_.points());
  for (const GrowingStack& pages : growing_in(resident)) {
    const auto known = std::ranges::find(growing, pages.stack, &GrowingStack::stack);
    if (known == growing.end()) {
      growing.emplace_back(pages).is_only_resident = true;
    } else if (pages.live_bytes > known->live_bytes / 3) {
      *known = pages;
    }
  }
  return growing;
}

std::vector<GrowingStack> GrowthWatch::growing_in(std::span<const Levels> points) {
  if (points.empty()) {
    return {};
  }
  // A server that was told to stop may be freeing everything.
  const std::int64_t last_quarter_ns = points.back().time_ns / 4 * 3;
  double highest = 0;
  for (const Levels& point : points) {
    highest = point.time_ns >= last_quarter_ns ? std::max(highest, point.bytes) : highest;
  }
  while (points.size() > 1 && points.back().bytes < 0.8 * highest) {
    points = points.first(points.size() - 1);
  }
  const Levels& last = points.back();
  const auto at_eighth = [&](int eighths) {
    return &*std::ranges::min_element(points, {}, [&](const Levels& point) {
      return std::abs(point.time_ns - last.time_ns / 8 * eighths);
    });
  };
  const std::array marks{at_eighth(2), at_eighth(4), at_eighth(6), &last};
  const Levels* last_eighth = at_eighth(7);
  if (last.time_ns < shortest_judged_ns || std::ranges::adjacent_find(marks) != marks.end()) {
    return {};
  }
  std::vector<GrowingStack> growing;
  for (const auto& [stack, end] : last.stacks) {
    const auto rate = [id = stack](const Levels* from, const Levels* to) {
      return (to->of(id).bytes - from->of(id).bytes) * 1e9 / static_cast<double>(to->time_ns - from->time_ns);
    };
    const Level start = marks[0]->of(stack);
    const double growth = end.bytes - start.bytes;
    const double variance =
        std::min(start.variance + end.variance, end.changes_variance - start.changes_variance);
    const double mean_rate = rate(marks[0], &last);
    const bool goes_on = rate(marks[0], marks[1]) > 0 && rate(marks[1], marks[2]) > 0 &&
                         rate(marks[2], &last) > mean_rate / 2 &&
                         (last_eighth == &last || rate(last_eighth, &last) > mean_rate / 8);
    // What comes and goes all the time may rise three times in a row by chance, but not by a fifth.
    if (goes_on &&
        growth > std::max({least_growth_bytes, 3 * std::sqrt(std::max(variance, 0.0)), start.bytes / 5})) {
      growing.push_back({stack, end.bytes, mean_rate});
    }
  }
  return growing;
}

}  // namespace pprofkit::record
