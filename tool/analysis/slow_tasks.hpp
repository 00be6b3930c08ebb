#pragma once

#include "run/run.hpp"

namespace pprofkit::analysis {

// Gives each of the slowest calls whose time is split a sentence that says where it differs from a usual
// call: "41.0 ms against a median of 3.00 ms: 35.0 ms waiting for `table_mutex`, held by `compact` for task
// Flush".
void explain_slowest(run::Task& task);

}  // namespace pprofkit::analysis
