#include "check/pairs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "check/distributions.hpp"

namespace pprofkit::check {
namespace {

constexpr double misses_of_early_looks = 0.01;
constexpr double trimmed_share = 0.2;

}  // namespace

// Tukey and McLaughlin's interval for the trimmed mean, of the logarithms of the pairs' ratios.
Interval paired_change(const Series& row, double misses) {
  // A cost of nothing still has a ratio.
  const double least = 1e-6 * (mean_of(row.before) + mean_of(row.after)) + 1e-300;
  std::vector<double> logs(row.before.size());
  std::ranges::transform(row.before, row.after, logs.begin(),
                         [&](const Estimate& before, const Estimate& after) {
                           return std::log(std::max(after.value, least) / std::max(before.value, least));
                         });
  std::ranges::sort(logs);
  const auto count = static_cast<double>(logs.size());
  const auto trimmed = static_cast<std::size_t>(trimmed_share * count);
  const std::span<const double> kept = std::span(logs).subspan(trimmed, logs.size() - 2 * trimmed);
  const auto kept_count = static_cast<double>(kept.size());
  const double middle = std::accumulate(kept.begin(), kept.end(), 0.0) / kept_count;

  for (double& value : logs) {
    value = std::clamp(value, kept.front(), kept.back());
  }
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / count;
  double squares = 0;
  for (const double value : logs) {
    squares += (value - mean) * (value - mean);
  }
  const double margin = student_threshold(misses / 2, static_cast<int>(kept.size()) - 1) *
                        std::sqrt(squares / (kept_count * (kept_count - 1)));
  return {std::expm1(middle), std::expm1(middle - margin), std::expm1(middle + margin)};
}

std::optional<double> misses_of_early_look(std::size_t pairs) {
  // After 6, 9, 13, 19, ... pairs. The shares 1/2, 1/6, 1/12, ... add up to 1.
  double look = 1;
  for (std::size_t due = 6; due <= pairs; due += due / 2, ++look) {
    if (due == pairs) {
      return misses_of_early_looks / (look * (look + 1));
    }
  }
  return std::nullopt;
}

bool is_settled(const Interval& change, double max_increase) {
  const double useful_width = std::max(std::clamp(max_increase, 0.01, 0.05), std::abs(change.estimate) / 2);
  return (change.high <= max_increase || change.low > max_increase) &&
         change.high - change.low <= useful_width;
}

}  // namespace pprofkit::check
