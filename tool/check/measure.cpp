#include "check/measure.hpp"

#include <pprofkit/profile/units.hpp>

#include <algorithm>
#include <cmath>

#include "analysis/frame_costs.hpp"
#include "check/distributions.hpp"

namespace pprofkit::check {
namespace {

void scale_estimate(Estimate& estimate, double factor) {
  estimate.value *= factor;
  estimate.variance *= factor * factor;
}

bool runs_benchmarks(const profile::Profile& profile) {
  return std::ranges::any_of(profile.functions, [&](const profile::Function& function) {
    const std::string& name = profile.strings[function.name];
    return name.starts_with("benchmark::RunSpecifiedBenchmarks") ||
           name.starts_with("benchmark::internal::BenchmarkRunner::");
  });
}

}  // namespace

void Measurement::scale(double factor) {
  scale_estimate(total, factor);
  stacks.scale(factor);
  for (auto& [group, rows] : groups) {
    for (auto& [name, estimate] : rows) {
      scale_estimate(estimate, is_metered(group) ? 1 : factor);
    }
  }
}

Measurement measure_total(const analysis::View& view) {
  const analysis::Sampling sampling = view.sampling();
  Measurement measurement{.type = view.type(),
                          .is_sampled = sampling.is_sampled(),
                          .duration_ns = static_cast<double>(view.profile.duration_nanos),
                          .runs_benchmarks = runs_benchmarks(view.profile)};
  for (const profile::Sample sample : view.profile.samples) {
    measurement.total += sampling.of(sample);
  }
  if (measurement.duration_ns == 0 && view.type().type == "cpu") {
    measurement.duration_ns =
        measurement.total.value * profile::conversion_factor(view.type().unit, "ns").value_or(0);
  }
  return measurement;
}

void measure_functions(const analysis::View& view, Measurement& measurement) {
  const analysis::Frames frames(view.profile, view.options);
  const std::vector<analysis::FrameCost> costs = analysis::frame_costs(view, frames);
  Estimates& own = measurement.groups[own_group];
  Estimates& with_callees = measurement.groups[with_callees_group];
  for (analysis::FrameId frame = 0; frame < frames.size(); ++frame) {
    if (costs[frame].cum.value != 0) {
      const std::string name = frames[frame].name();
      own[name] += costs[frame].flat;
      with_callees[name] += costs[frame].cum;
      measurement.nameless_share +=
          frames[frame].function.empty() ? costs[frame].flat.value / measurement.total.value : 0;
    }
  }
  measurement.stacks = Stacks(view, frames);
}

Estimates measure_label(const analysis::View& view, const std::string& key) {
  const analysis::Sampling sampling = view.sampling();
  std::map<profile::LabelSetId, Estimate> by_set;
  for (const profile::Sample sample : view.profile.samples) {
    by_set[sample.labels] += sampling.of(sample);
  }
  Estimates by_value;
  for (const auto& [labels, cost] : by_set) {
    auto values = analysis::shown_labels(view.profile, labels);
    for (const std::string& value : values[key]) {
      by_value[value] += cost;
    }
  }
  return by_value;
}

Estimate measure_task(const run::Task& task, run::Mode mode) {
  // A few calls say little about their spread, and one page fault or interrupt can cost this much.
  constexpr std::int64_t few_calls = 5;
  constexpr double least_deviation_ns = 100'000;
  constexpr double tail = 0.001;
  const run::Distribution& time = mode == run::Mode::wall ? task.wall_ns : task.cpu_ns;
  const run::Distribution& cost = mode == run::Mode::mem ? task.allocated_bytes : time;
  double deviation = cost.standard_deviation;
  if (task.count < few_calls && mode != run::Mode::mem) {
    deviation = std::max(deviation, least_deviation_ns);
  }
  const int degrees = static_cast<int>(std::clamp<std::int64_t>(task.count, few_calls, 200)) - 1;
  deviation *= student_threshold(tail, degrees) / normal_threshold(tail);
  const auto count = static_cast<double>(task.count);
  return {static_cast<double>(cost.total) / count, deviation * deviation / count};
}

}  // namespace pprofkit::check
