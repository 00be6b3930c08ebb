#include "run/sum_of_runs.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "run/fact_kinds.hpp"

namespace pprofkit::run {
namespace {

// As many as one recording keeps.
constexpr std::size_t slowest_in_sum = 10;
constexpr double sampled_in_sum = 200;

using TaskParts = std::span<const Task* const>;

// The percentile of a mixture lies between those of its parts. The histogram narrows that to one bucket.
std::int64_t percentile_of_sum(TaskParts parts, Distribution Task::* figure,
                               std::int64_t Distribution::* known, double fraction,
                               const std::vector<Bucket>& histogram) {
  const auto value_of = [&](const Task* part) { return part->*figure.*known; };
  const auto [lowest, highest] = std::ranges::minmax(parts, {}, value_of);
  double wanted = 0;
  for (const Task* part : parts) {
    wanted += fraction * static_cast<double>(part->count);
  }
  std::int64_t below = -1;
  for (const Bucket& bucket : histogram) {
    const auto count = static_cast<double>(bucket.count);
    if (count > 0 && wanted <= count) {
      const std::int64_t guess =
          below + std::llround(static_cast<double>(bucket.upper - below) * wanted / count);
      return std::clamp(guess, value_of(lowest), value_of(highest));
    }
    wanted -= count;
    below = bucket.upper;
  }
  return value_of(highest);
}

Distribution sum_of_distributions(TaskParts parts, Distribution Task::* figure) {
  Distribution sum;
  std::map<std::int64_t, std::int64_t> buckets;
  double count = 0;
  double squares = 0;
  for (const Task* part : parts) {
    const Distribution& each = part->*figure;
    const auto calls = static_cast<double>(part->count);
    sum.total += each.total;
    sum.max = std::max(sum.max, each.max);
    count += calls;
    squares += std::pow(each.standard_deviation, 2) * std::max(calls - 1, 0.0) +
               std::pow(static_cast<double>(each.total), 2) / std::max(calls, 1.0);
    for (const Bucket& bucket : each.histogram) {
      buckets[bucket.upper] += bucket.count;
    }
  }
  for (const auto& [upper, calls] : buckets) {
    sum.histogram.push_back({upper, calls});
  }
  if (count > 1) {
    sum.standard_deviation =
        std::sqrt(std::max(squares - std::pow(static_cast<double>(sum.total), 2) / count, 0.0) / (count - 1));
  }
  sum.p50 = percentile_of_sum(parts, figure, &Distribution::p50, 0.5, sum.histogram);
  sum.p99 = percentile_of_sum(parts, figure, &Distribution::p99, 0.99, sum.histogram);
  return sum;
}

Task sum_of_tasks(TaskParts parts) {
  Task sum{.name = parts[0]->name,
           .cpu_ns = sum_of_distributions(parts, &Task::cpu_ns),
           .wall_ns = sum_of_distributions(parts, &Task::wall_ns),
           .allocated_bytes = sum_of_distributions(parts, &Task::allocated_bytes)};
  if (std::ranges::all_of(parts, [](const Task* part) { return part->time.has_value(); })) {
    sum.time.emplace();
  }
  for (const Task* part : parts) {
    sum.count += part->count;
    sum.slowest.insert(sum.slowest.end(), part->slowest.begin(), part->slowest.end());
    if (sum.time) {
      *sum.time += part->time.value_or(TimeSplit());
    }
    if (part->iterations) {
      sum.iterations = sum.iterations.value_or(0) + *part->iterations;
    }
  }
  std::ranges::stable_sort(sum.slowest, std::greater(), &TaskInstance::wall_ns);
  sum.slowest.resize(std::min(sum.slowest.size(), slowest_in_sum));
  for (const Task* part : parts) {
    const double share = static_cast<double>(part->count) / std::max(static_cast<double>(sum.count), 1.0);
    const auto kept = static_cast<std::size_t>(std::lround(std::clamp(share, 0.0, 1.0) * sampled_in_sum));
    for (std::size_t taken = 0, all = std::min(kept, part->sampled.size()); taken < all; ++taken) {
      sum.sampled.push_back(part->sampled[taken * part->sampled.size() / all]);
    }
  }
  return sum;
}

// Returns whether any task is in several runs.
bool add_up_tasks(std::vector<Run>& runs, Run& sum) {
  std::map<std::string, std::vector<const Task*>> by_name;
  for (Run& each : runs) {
    // A restart of the machine also restarts the clock.
    const std::int64_t shift = (each.start_unix_ns - sum.start_unix_ns) - (each.start_ns - sum.start_ns);
    for (Task& task : each.tasks) {
      for (auto* instances : {&task.slowest, &task.sampled}) {
        std::ranges::for_each(*instances, [&](TaskInstance& instance) { instance.start_ns += shift; });
      }
      by_name[task.name].push_back(&task);
    }
  }
  bool is_any_merged = false;
  for (const auto& [name, parts] : by_name) {
    sum.tasks.push_back(parts.size() == 1 ? *parts[0] : sum_of_tasks(parts));
    is_any_merged = is_any_merged || parts.size() > 1;
  }
  return is_any_merged;
}

template <typename Row, typename Key, typename Add>
std::vector<Row> sum_of_rows(const std::vector<Run>& runs, std::vector<Row> Run::* table, Key key_of,
                             Add add) {
  std::vector<Row> rows;
  std::map<std::invoke_result_t<Key, const Row&>, std::size_t> places;
  for (const Run& each : runs) {
    for (const Row& row : each.*table) {
      if (const auto [place, is_new] = places.emplace(key_of(row), rows.size()); is_new) {
        rows.push_back(row);
      } else {
        add(rows[place->second], row);
      }
    }
  }
  return rows;
}

void add_to_state(State& sum, const State& more) {
  for (const auto figure : {&State::entries, &State::cpu_ns, &State::wall_ns, &State::allocated_bytes,
                            &State::page_faults, &State::context_switches}) {
    sum.*figure += more.*figure;
  }
  for (const auto counter : {&State::cycles, &State::instructions, &State::cache_misses}) {
    const std::optional<std::int64_t> left = sum.*counter;
    const std::optional<std::int64_t> right = more.*counter;
    sum.*counter = left && right ? std::optional(*left + *right) : std::nullopt;
  }
}

void add_to_region(OpenMpRegion& sum, const OpenMpRegion& more) {
  for (const auto figure : {&OpenMpRegion::count, &OpenMpRegion::wall_ns, &OpenMpRegion::work_ns,
                            &OpenMpRegion::busiest_ns, &OpenMpRegion::imbalance_ns, &OpenMpRegion::spin_ns}) {
    sum.*figure += more.*figure;
  }
  sum.threads = std::max(sum.threads, more.threads);
}

void add_to_probe(Probe& sum, const Probe& more) {
  sum.hits += more.hits;
  sum.slices += more.slices;
  sum.dropped += more.dropped;
  sum.throttled = sum.throttled || more.throttled;
}

}  // namespace

Run sum_of_runs(std::vector<Run> runs) {
  Run sum = runs.back();
  if (runs.size() == 1) {
    return sum;
  }
  sum.start_unix_ns = runs[0].start_unix_ns;
  sum.start_ns = runs[0].start_ns;
  for (const Run& earlier : std::span(runs).first(runs.size() - 1)) {
    sum.duration_ns += earlier.duration_ns;
    sum.totals += earlier.totals;
    if (earlier.totals.peak_bytes > sum.totals.peak_bytes) {
      sum.totals.peak_bytes = earlier.totals.peak_bytes;
      sum.totals.peak_bytes_error = earlier.totals.peak_bytes_error;
    }
    sum.processes.insert(sum.processes.end(), earlier.processes.begin(), earlier.processes.end());
    for (const Fact& fact : earlier.facts) {
      if (std::ranges::count(sum.facts, fact.key, &Fact::key) == 0) {
        sum.facts.push_back(fact);
        sum.facts.back().text.insert(0, "before a restart: ");
      }
    }
  }
  sum.tasks.clear();
  if (add_up_tasks(runs, sum)) {
    add_fact(sum, "task_percentiles_merged", std::ssize(runs));
  }
  sum.states = sum_of_rows(
      runs, &Run::states, [](const State& state) { return std::pair(state.key, state.value); }, add_to_state);
  sum.openmp_regions = sum_of_rows(
      runs, &Run::openmp_regions,
      [](const OpenMpRegion& region) { return std::tuple(region.name, region.file, region.line); },
      add_to_region);
  sum.probes = sum_of_rows(
      runs, &Run::probes,
      [](const Probe& probe) { return std::tuple(probe.kind, probe.name, probe.key, probe.file); },
      add_to_probe);
  return sum;
}

}  // namespace pprofkit::run
