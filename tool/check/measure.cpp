#include "check/measure.hpp"

#include <pprofkit/profile/units.hpp>

#include <algorithm>
#include <cmath>

#include "analysis/frames.hpp"
#include "check/distributions.hpp"

namespace pprofkit::check {
namespace {

using profile::Sample;

void add(Estimate& sum, const Estimate& part) {
  sum.value += part.value;
  sum.variance += part.variance;
}

// Among alloc_objects and alloc_space, or their kin.
std::optional<std::size_t> heap_partner(const analysis::View& view, const char* suffix) {
  const std::string& type = view.type().type;
  return view.profile.find_column(type.substr(0, type.rfind('_') + 1) + suffix);
}

std::optional<std::size_t> find_count_column(const analysis::View& view) {
  if (!profile::find_unit(view.type().unit)) {
    return view.column;
  }
  const auto& types = view.profile.sample_types;
  const auto found = std::ranges::find(types, "count", &profile::ValueType::unit);
  return found == types.end() ? std::nullopt : std::optional<std::size_t>(found - types.begin());
}

}  // namespace

bool is_heap_type(const profile::ValueType& type) {
  return run::describe_sample_type(type.type).mode == run::Mode::mem;
}

Measurer::Measurer(const analysis::View& view)
    : view_(view),
      is_heap_(is_heap_type(view.type())),
      count_column_(is_heap_ ? heap_partner(view, "objects") : find_count_column(view)),
      bytes_column_(heap_partner(view, "space")),
      period_(
          static_cast<double>(view.profile.period) *
          (is_heap_
               ? 1
               : profile::conversion_factor(view.profile.period_type.unit, view.type().unit).value_or(0))) {}

bool Measurer::is_sampled() const {
  return !is_heap_ || period_ > 1;
}

// An object is caught with probability p, and then stands for 1/p of its kind.
double Measurer::heap_variance(const Sample& sample, double value) const {
  if (!is_sampled()) {
    return 0;
  }
  double size = 1;
  if (count_column_ && bytes_column_ && sample.values[*count_column_] > 0) {
    size = static_cast<double>(sample.values[*bytes_column_]) /
           static_cast<double>(sample.values[*count_column_]);
  }
  size = std::max(size, 1.0);
  return value * (view_.column == count_column_ ? 1 : size) / std::expm1(size / period_);
}

Estimate Measurer::estimate(const Sample& sample) const {
  const auto value = static_cast<double>(sample.values[view_.column]);
  const double size = std::abs(value);
  if (is_heap_) {
    return {value, heap_variance(sample, size)};
  }
  // Samples fall as a Poisson process, so n of weight w have the variance n * w^2.
  const double count = count_column_ ? std::abs(static_cast<double>(sample.values[*count_column_])) : 0;
  if (count > 0) {
    return {value, size * size / count};
  }
  return {value, size * (period_ > 0 ? std::min(size, period_) : size)};
}

Estimate Measurer::total() const {
  Estimate sum;
  for (const Sample sample : view_.profile.samples) {
    add(sum, estimate(sample));
  }
  return sum;
}

void Measurer::by_function(Estimates& own, Estimates& with_callees) const {
  struct Tally {
    Estimate own;
    Estimate with_callees;
    std::size_t last_sample = 0;
  };
  const analysis::Frames frames(view_.profile, view_.options);
  std::vector<Tally> tallies(frames.size());
  std::vector<analysis::FrameId> stack;
  std::size_t sample_number = 0;
  for (const Sample sample : view_.profile.samples) {
    const Estimate cost = estimate(sample);
    frames.expand(sample.stack, stack);
    ++sample_number;
    for (const analysis::FrameId frame : stack) {
      if (std::exchange(tallies[frame].last_sample, sample_number) != sample_number) {
        add(tallies[frame].with_callees, cost);
      }
    }
    if (!stack.empty()) {
      add(tallies[stack.back()].own, cost);
    }
  }
  for (analysis::FrameId frame = 0; frame < frames.size(); ++frame) {
    if (tallies[frame].with_callees.value != 0) {
      const std::string name = frames[frame].name();
      add(own[name], tallies[frame].own);
      add(with_callees[name], tallies[frame].with_callees);
    }
  }
}

Estimates Measurer::by_label(const std::string& key) const {
  const profile::Profile& profile = view_.profile;
  std::map<profile::LabelSetId, Estimate> by_set;
  for (const Sample sample : profile.samples) {
    add(by_set[sample.labels], estimate(sample));
  }
  Estimates by_value;
  for (const auto& [labels, cost] : by_set) {
    for (const profile::Label& label : profile.label_sets[labels]) {
      if (profile.strings[label.key] == key) {
        add(by_value[analysis::label_value(profile, label)], cost);
      }
    }
  }
  return by_value;
}

Estimates task_costs(const run::Run& run, run::Mode mode) {
  // A few calls say little about their spread, and one page fault or interrupt can cost this much.
  constexpr std::int64_t few_calls = 5;
  constexpr double least_deviation_ns = 100'000;
  constexpr double tail = 0.001;
  Estimates costs;
  for (const run::Task& task : run.tasks) {
    if (task.count <= 0) {
      continue;
    }
    const run::Distribution& time = mode == run::Mode::wall ? task.wall_ns : task.cpu_ns;
    const run::Distribution& cost = mode == run::Mode::mem ? task.allocated_bytes : time;
    double deviation = cost.standard_deviation;
    if (task.count < few_calls && mode != run::Mode::mem) {
      deviation = std::max(deviation, least_deviation_ns);
    }
    const int degrees = static_cast<int>(std::clamp<std::int64_t>(task.count, few_calls, 200)) - 1;
    deviation *= student_threshold(tail, degrees) / normal_threshold(tail);
    const auto count = static_cast<double>(task.count);
    costs[task.name] = {static_cast<double>(cost.total) / count, deviation * deviation / count};
  }
  return costs;
}

}  // namespace pprofkit::check
