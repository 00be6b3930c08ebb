#pragma once

#include <cstddef>
#include <optional>

#include "check/statistics.hpp"

// Runs that were made in pairs, in a random order within each. A machine that drifts then moves both of a
// pair, and what it does to one of them is as likely to fall on either side. docs/accuracy.md gives the
// method.
namespace pprofkit::check {

inline constexpr std::size_t fewest_pairs = 3;

// Relative changes: 0.05 is 5% more.
struct Interval {
  double estimate = 0;
  double low = 0;
  double high = 0;
};

// `misses` is the chance that the true change lies outside, on either side.
Interval paired_change(const Series& row, double misses);

// Each look at the results is a chance to be misled, so they share the 5% between them. This is the share of
// the look after this many pairs, if one is due.
std::optional<double> misses_of_early_look(std::size_t pairs);
// When the time is up.
inline constexpr double misses_of_last_look = 0.025;

// Whether more pairs could add nothing that matters.
bool is_settled(const Interval& change, double max_increase);

}  // namespace pprofkit::check
