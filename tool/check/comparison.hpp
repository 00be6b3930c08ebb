#pragma once

#include <cmath>

#include <pprofkit/profile/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "check/measure.hpp"
#include "check/pairs.hpp"

namespace pprofkit::check {

inline constexpr const char* total_group = "total";

// All are fractions.
struct Limits {
  double max_increase = 0.05;
  double min_share = 0.001;     // Rows under this share of the total on both sides are not judged.
  std::optional<double> noise;  // A run's least noise. By default 1% for time and none for memory.
  bool judge_total = true;
  bool judge_parts = true;  // If not, the total's functions are there only to explain it.
  bool is_gate = true;      // A regression fails the command.
  bool normalize = false;   // Scale every run to the same total, so that only shares count.
  // Set if the runs are pairs: the chance that some judged interval misses the truth.
  std::optional<double> misses;
};

enum class Verdict : std::uint8_t { regression, within_limit, improvement, within_noise, not_judged };

struct Change {
  std::string group;
  std::string name;
  double before = 0;  // Means over the runs.
  double after = 0;
  double margin = 0;  // What noise could explain.
  Verdict verdict = Verdict::within_noise;
  std::optional<Interval> paired;
  bool only_calls = false;  // Whatever moved it has a row of its own.
  std::string library;      // Of a function that is not the user's.

  // Rounding must not push a change of exactly some limit past it.
  double slack() const { return 1e-12 * std::abs(before); }
  double increase() const { return paired && before > 0 ? paired->estimate * before : after - before; }
  bool is_past_noise() const {
    return paired ? paired->low > 0 || paired->high < 0 : std::abs(after - before) > margin + slack();
  }
};

struct Shortage {
  double samples = 0;  // On the side that has fewer.
  double needed = 0;
  double run_ns = 0;  // How long each of that side's runs would have to be; 0 if unknown.
  // There are enough samples but not enough runs, for how much they vary. The figures above are then 0.
  bool is_too_noisy = false;
};

struct Comparison {
  profile::ValueType type;
  Limits limits;
  std::size_t runs_before = 0;
  std::size_t runs_after = 0;
  Change total;
  std::vector<Change> changes;  // Regressions first, then the others that are past noise, each by size.
  std::optional<Shortage> shortage;
  std::vector<std::string> notes;
  std::string explanation;  // The function that has most of the total's change, if one has.
  std::string per;          // What the costs are for, unless that is a whole run.

  std::size_t regressions() const;
  // Then a row that grew may only have taken over work, and the news is the total.
  bool total_fell() const { return total.increase() < 0 && total.is_past_noise(); }
};

// Each side needs a run. Throws Error if the runs measure different things.
Comparison compare(std::vector<Measurement> before, std::vector<Measurement> after, const Limits& limits);

}  // namespace pprofkit::check
