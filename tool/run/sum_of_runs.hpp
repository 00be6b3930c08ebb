#pragma once

#include <vector>

#include "run/run.hpp"

namespace pprofkit::run {

// Adds up the totals, tasks, states, regions and probes of successive recordings, oldest first. The sum
// starts with the first, and is otherwise described like the last. There must be at least one.
Run sum_of_runs(std::vector<Run> runs);

}  // namespace pprofkit::run
