#include "check/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "check/distributions.hpp"

namespace pprofkit::check {
namespace {

constexpr double false_alarms_by_speed = 0.015;
constexpr double false_alarms_by_one_row = 0.01;

double square(double value) {
  return value * value;
}

double count_of(std::span<const Estimate> runs) {
  return static_cast<double>(runs.size());
}

double variance_sum(std::span<const Estimate> runs) {
  double sum = 0;
  for (const Estimate& run : runs) {
    sum += run.variance;
  }
  return sum;
}

// The figures below are all for a single run, as if both sides were the same program.

double level_of(const Series& row) {
  return (mean_of(row.before) + mean_of(row.after)) / 2;
}

double sampling_variance(const Series& row) {
  return (variance_sum(row.before) + variance_sum(row.after)) / (count_of(row.before) + count_of(row.after));
}

// The variance among the runs of a side. With `speeds`, each run is expected to follow its total.
double observed_variance(const Series& row, const Series* speeds, int degrees) {
  double sum = 0;
  for (const auto side : {&Series::before, &Series::after}) {
    const double mean = mean_of(row.*side);
    const double mean_speed = speeds == nullptr ? 0 : mean_of(speeds->*side);
    for (std::size_t run = 0; run < (row.*side).size(); ++run) {
      const double speed = mean_speed > 0 ? (speeds->*side)[run].value / mean_speed : 1;
      sum += square((row.*side)[run].value - speed * mean);
    }
  }
  return degrees == 0 ? 0 : sum / degrees;
}

// The variance that sampling does not explain, relative to the squared level. A row weighs by the precision
// with which it shows that, which depends on the answer: hence the rounds.
double relative_excess(std::span<const Series> rows, const Series* speeds, int degrees) {
  constexpr int rounds = 3;
  constexpr double least_variance = 1e-6;
  double estimate = 0;
  for (int round = 0; round < rounds; ++round) {
    double sum = 0;
    double weights = 0;
    for (const Series& row : rows) {
      if (const double scale = square(level_of(row)); scale > 0) {
        const double sampling = sampling_variance(row) / scale;
        const double weight = 1 / square(sampling + estimate + least_variance);
        sum += weight * (observed_variance(row, speeds, degrees) / scale - sampling);
        weights += weight;
      }
    }
    estimate = weights == 0 ? 0 : std::max(0.0, sum / weights);
  }
  return estimate;
}

// The row as if the rest of the program had cost the same in every run. Nothing if some run has no rest.
std::optional<Series> at_equal_speed(Series row, const Series& totals) {
  const double usual_rest = level_of(totals) - level_of(row);
  for (const auto side : {&Series::before, &Series::after}) {
    for (std::size_t run = 0; run < (row.*side).size(); ++run) {
      Estimate& own = (row.*side)[run];
      const Estimate& total = (totals.*side)[run];
      const double rest = total.value - own.value;
      if (rest <= 1e-9 * std::abs(total.value)) {
        return std::nullopt;
      }
      const double rest_variance = std::max(0.0, total.variance - own.variance);
      own = {own.value * usual_rest / rest,
             (own.variance + square(own.value / rest) * rest_variance) * square(usual_rest / rest)};
    }
  }
  return row;
}

double change_of(const Series& row) {
  return mean_of(row.after) - mean_of(row.before);
}

class NoiseModel {
 public:
  NoiseModel(std::span<const Series> rows, const Series& totals, double false_alarms, double least_noise)
      : totals_(totals),
        degrees_(static_cast<int>(totals.before.size() + totals.after.size()) - 2),
        to_difference_(1 / count_of(totals.before) + 1 / count_of(totals.after)),
        by_known_variance_(square(normal_threshold(false_alarms))),
        by_one_row_(squared_student(false_alarms_by_one_row)),
        speed_allowance_(squared_student(false_alarms_by_speed) *
                         relative_excess({&totals, 1}, nullptr, degrees_)),
        row_noise_(std::max(square(least_noise), relative_excess(rows, &totals, degrees_))) {}

  double margin(const Series& row) const {
    const double own = allowance(row, &totals_, row_noise_);
    const double with_speed = to_margin(own + speed_allowance_ * square(level_of(row)));
    const std::optional<Series> adjusted = at_equal_speed(row, totals_);
    if (!adjusted) {
      return with_speed;
    }
    // The machine's speed explains only as much of the change as the rest of the program shares. That rest is
    // as noisy as a row.
    const double shared = (change_of(row) - change_of(*adjusted)) * (change_of(row) < 0 ? -1 : 1);
    if (std::abs(shared) > with_speed) {
      // The rest was changed too, so it says nothing of the machine.
      return with_speed;
    }
    const double against_rest = shared + to_margin(allowance(*adjusted, nullptr, 2 * row_noise_));
    return std::min(with_speed, std::max(to_margin(own), against_rest));
  }

 private:
  // With one degree, Student's t is so wide that a run twice as slow would pass as noise.
  double squared_student(double false_alarms) const {
    return degrees_ == 0 ? 0 : square(student_threshold(false_alarms, std::max(degrees_, 2)));
  }

  double to_margin(double allowance) const { return std::sqrt(allowance * to_difference_); }

  // A run's variance without the machine's speed, times the squared threshold.
  double allowance(const Series& row, const Series* speeds, double noise) const {
    // Taking the larger keeps a handful of samples on the side with fewer runs from looking certain.
    const double by_side = variance_sum(row.before) / square(count_of(row.before)) +
                           variance_sum(row.after) / square(count_of(row.after));
    const double sampling = std::max(sampling_variance(row), by_side / to_difference_);
    // A few runs often spread twice as much as expected by chance alone.
    const double excess = observed_variance(row, speeds, degrees_) - 2 * sampling;
    return std::max(by_known_variance_ * (sampling + noise * square(level_of(row))), by_one_row_ * excess);
  }

  const Series& totals_;
  int degrees_;
  double to_difference_;
  double by_known_variance_;
  double by_one_row_;
  double speed_allowance_;
  double row_noise_;
};

}  // namespace

double mean_of(std::span<const Estimate> runs) {
  double sum = 0;
  for (const Estimate& run : runs) {
    sum += run.value;
  }
  return sum / count_of(runs);
}

std::vector<double> noise_margins(std::span<const Series> rows, const Series& totals, double false_alarms,
                                  double least_noise) {
  const NoiseModel model(rows, totals, false_alarms, least_noise);
  std::vector<double> margins(rows.size());
  std::ranges::transform(rows, margins.begin(), [&](const Series& row) { return model.margin(row); });
  return margins;
}

double least_margin(const Series& totals, double least_noise) {
  // Well under the 500 by which a function with 2,500 samples grows when it gets 20% slower.
  constexpr double most_samples = 300;
  const double level = level_of(totals);
  if (level <= 0) {
    return 0;
  }
  const double sample_weight = sampling_variance(totals) / level;
  const double runs = std::max(count_of(totals.before), count_of(totals.after));
  return std::min(2 * least_noise * level, most_samples * sample_weight / runs);
}

double effective_samples(std::span<const Estimate> runs) {
  const double variance = variance_sum(runs);
  return variance == 0 ? 0 : square(mean_of(runs) * count_of(runs)) / variance;
}

double samples_needed(double change, double false_alarms) {
  return 2 * square(normal_threshold(false_alarms) / change);
}

}  // namespace pprofkit::check
