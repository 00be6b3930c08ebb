#pragma once

#include "check/comparison.hpp"

namespace pprofkit::check {

// Google Benchmark fills a fixed time with as many iterations as fit, so slower code costs no more in all. If
// the runs are such, this leaves only the cost of each benchmark's iterations to be judged, and returns true.
// Throws Error if that is not known.
bool reduce_to_iterations(std::vector<Measurement>& before, std::vector<Measurement>& after);

}  // namespace pprofkit::check
