#pragma once

#include <span>
#include <vector>

#include "analysis/estimate.hpp"

// How far a figure can move between two sets of runs by chance. Three kinds of noise add up:
//
// 1. Sampling. Each run states its own. The chance of a false alarm is shared out over all the rows compared.
// 2. The machine's speed, which moves all of a run's rows together. It shows in the spread of the runs'
//    totals, and being one event rather than one for each row, it needs no sharing out. It is no excuse for a
//    row that moved while the rest of the program did not.
// 3. What moves rows one by one, such as the layout of memory. It shows in what remains once each run's speed
//    is taken out: both over all rows, which gives a steady estimate, and in the row itself.
//
// With one run a side, 2 and 3 cannot be seen, and a stated least noise stands in for them.
namespace pprofkit::check {

using analysis::Estimate;

// One figure, in each run.
struct Series {
  std::vector<Estimate> before;
  std::vector<Estimate> after;
};

double mean_of(std::span<const Estimate> runs);

// For each row, the change of its mean that noise alone is unlikely to pass. `totals` gives each run's speed.
// `false_alarms` is the chance allowed for one row, and `least_noise` a run's relative standard deviation.
std::vector<double> noise_margins(std::span<const Series> rows, const Series& totals, double false_alarms,
                                  double least_noise);

// The least margin of a sampled row. Other programs' use of the caches can fall wholly on a small function
// that waits for memory, and make it several times as slow: its noise follows the total, not its own size.
double least_margin(const Series& totals, double least_noise);

// How many independent samples of equal weight would give the same precision, summed over the runs.
double effective_samples(std::span<const Estimate> runs);

// How many a side needs for sampling noise to stay under a relative change.
double samples_needed(double change, double false_alarms);

}  // namespace pprofkit::check
