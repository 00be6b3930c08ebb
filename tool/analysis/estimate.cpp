#include "analysis/estimate.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <pprofkit/profile/units.hpp>

#include "base/format.hpp"
#include "run/modes.hpp"

namespace pprofkit::analysis {
namespace {

bool is_lock_type(const profile::ValueType& type) {
  return run::describe_sample_type(type.type).mode == run::Mode::lock;
}

// Among alloc_objects and alloc_space, or their kin. The peak and some others have no partner of their own.
std::optional<std::size_t> heap_partner(const profile::Profile& profile, std::size_t column,
                                        const char* suffix) {
  const std::string& type = profile.sample_types[column].type;
  const std::string family = type.substr(0, type.rfind('_') + 1);
  const bool has_both = profile.find_column(family + "objects") && profile.find_column(family + "space");
  return profile.find_column((has_both ? family : "alloc_") + suffix);
}

std::optional<std::size_t> find_count_column(const profile::Profile& profile, std::size_t column) {
  const auto& types = profile.sample_types;
  // A count of perf's events, such as cycles, follows that of the samples in which they were seen.
  if (column > 0 &&
      (types[column - 1].type == "samples" || types[column - 1].type == types[column].type + "_samples")) {
    return column - 1;
  }
  if (!profile::find_unit(types[column].unit)) {
    return column;
  }
  const auto found = std::ranges::find(types, "count", &profile::ValueType::unit);
  return found == types.end() ? std::nullopt : std::optional<std::size_t>(found - types.begin());
}

// The place of the last digit to keep: that of the error's first. But three digits are enough, and rounding
// must not turn 15 into 20.
double last_place(double value, double error) {
  const auto first_place = [](double number) { return std::pow(10, std::floor(std::log10(number))); };
  const double size = value != 0 ? std::abs(value) : error;
  return std::clamp(first_place(error), first_place(size) / 100, first_place(size / 3));
}

std::string to_place(double number, double place) {
  const double rounded = std::round(number / place) * place;
  return place >= 1 ? base::format_count(std::llround(std::clamp(rounded, -9e18, 9e18)))
                    : fmt::format("{:.{}f}", rounded, std::lround(-std::log10(place)));
}

Rounded round_with_suffix(double value, double error, const std::string& suffix, double least_place,
                          double most_place = HUGE_VAL) {
  if (value == 0 && error == 0) {
    return {"0" + suffix};
  }
  const double place = std::clamp(last_place(value, error), least_place, most_place);
  return {to_place(value, place) + suffix,
          error == 0 ? "" : to_place(std::max(2 * error, place), place) + suffix};
}

}  // namespace

bool is_heap_type(const profile::ValueType& type) {
  return run::describe_sample_type(type.type).mode == run::Mode::mem;
}

bool has_exact_total(const profile::ValueType& type) {
  return !is_heap_type(type) && !is_lock_type(type);
}

Sampling::Sampling(const profile::Profile& profile, std::size_t column, bool foretells)
    : column_(column),
      is_heap_(is_heap_type(profile.sample_types[column])),
      is_of_locks_(is_lock_type(profile.sample_types[column])),
      foretells_(foretells),
      count_column_(is_heap_ ? heap_partner(profile, column, "objects") : find_count_column(profile, column)),
      bytes_column_(heap_partner(profile, column, "space")),
      is_count_(!profile::find_unit(profile.sample_types[column].unit)),
      period_(static_cast<double>(profile.period)),
      marks_(profile.label_sets.size()) {
  if (!is_heap_ && !is_of_locks_) {
    period_ *=
        profile::conversion_factor(profile.period_type.unit, profile.sample_types[column].unit).value_or(0);
  }
  for (profile::LabelSetId labels = 0; labels < marks_.size(); ++labels) {
    marks_[labels] = {period_, profile.label_text(labels, run::cpu_mode_label) == run::kernel_cpu_mode};
    for (const profile::Label& label : profile.label_sets[labels]) {
      if (profile.strings[label.key] == profile::interval_label) {
        marks_[labels].interval = static_cast<double>(label.number);
      }
    }
  }
}

// A block is caught with some chance, and then stands for as many as one in that.
Estimate Sampling::of_blocks(const profile::Sample& sample) const {
  const auto value = static_cast<double>(sample.values[column_]);
  double size = 1;
  if (count_column_ && bytes_column_ && sample.values[*count_column_] != 0) {
    size = std::max(size, static_cast<double>(sample.values[*bytes_column_]) /
                              static_cast<double>(sample.values[*count_column_]));
  }
  const double interval = marks_[sample.labels].interval;
  const double chance = interval > 1 ? -std::expm1(-size / interval) : 1;
  const double weight = (is_count_ ? 1 : size) / chance;
  // Resident pages that are in no block were measured, and not sampled.
  const bool is_measured =
      chance == 1 && !is_count_ && (!count_column_ || sample.values[*count_column_] == 0);
  return {value, std::abs(value) * weight * (1 - chance), is_measured ? 0 : std::abs(value) / weight};
}

// One wait in every `interval` is caught.
Estimate Sampling::of_waits(const profile::Sample& sample) const {
  const auto value = static_cast<double>(sample.values[column_]);
  const double interval = std::max(marks_[sample.labels].interval, 1.0);
  const double waits = count_column_ ? std::abs(static_cast<double>(sample.values[*count_column_])) : 0;
  const double caught = waits / interval;
  return {value, value * value / std::max(caught, 1.0) * (foretells_ ? 1 : 1 - 1 / interval), caught};
}

Estimate Sampling::of(const profile::Sample& sample) const {
  if (is_heap_) {
    return of_blocks(sample);
  }
  if (is_of_locks_) {
    return of_waits(sample);
  }
  const auto value = static_cast<double>(sample.values[column_]);
  const double size = std::abs(value);
  const double kernel = marks_[sample.labels].in_kernel ? value : 0;
  // The samples of a row weigh about the same, and n of weight w have the variance n * w^2.
  const double count = count_column_ ? std::abs(static_cast<double>(sample.values[*count_column_])) : 0;
  if (count > 0) {
    return {value, size * size / count, count, kernel};
  }
  const double weight = period_ > 0 ? std::min(size, period_) : size;
  return {value, size * weight, count_column_ || size == 0 ? 0 : size / weight, kernel};
}

double variance_of_share(const Estimate& part, const Estimate& whole) {
  const double share = part.value / whole.value;
  const double outside = std::max(whole.variance - part.variance, 0.0);
  return (1 - share) * (1 - share) * part.variance + share * share * outside;
}

double error_within(const Estimate& part, const Estimate& whole) {
  if (whole.value <= 0) {
    return 0;
  }
  const double share = part.value / whole.value;
  // Without one more sample's worth, a share of none or all would look certain. Where a few samples are
  // heavy, a large part is the likelier to have missed one of those.
  const double heavy = whole.variance / whole.value;
  const double usual = std::min(heavy, whole.value / std::max(whole.samples, 1.0));
  const double one_more = std::lerp(usual * usual, heavy * heavy, std::max(4 * share * (1 - share), 0.0));
  return std::sqrt(variance_of_share(part, whole) + one_more);
}

Rounded round_to_error(double value, double error, std::string_view unit) {
  const std::optional<profile::Unit> kind = profile::find_unit(unit);
  if (!kind) {
    return error == 0 ? Rounded{to_place(value, 1)} : round_with_suffix(value, error, "", 1);
  }
  if (value == 0 && error == 0) {
    return {"0"};
  }
  const profile::Unit shown = fitting_unit(*kind, (std::abs(value) + error) * kind->size);
  const double factor = kind->size / shown.size;
  return round_with_suffix(value * factor, error * factor, " " + std::string(shown.symbol),
                           shown.size == 1 ? 1 : 0);
}

Rounded round_share(double value, double error, double total) {
  const double factor = total == 0 ? 0 : 100 / total;
  // The margin is twice this, and no share is wrong by more than the whole.
  const double points = std::min(error * factor, 50.0);
  return round_with_suffix(std::abs(value * factor), points, "%", points < 1 ? 0.1 : 1, 1);
}

}  // namespace pprofkit::analysis
