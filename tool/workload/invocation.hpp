#pragma once

#include <optional>

#include "base/process.hpp"
#include "workload/plan.hpp"

namespace pprofkit::workload {

// What one run of a workload starts.
struct Invocation {
  base::Command program;
  std::optional<base::Command> load;
  // For a test with fixtures.
  std::optional<base::Command> setup;
  std::optional<base::Command> cleanup;
};

// Applies PROFILING_ARGS from the environment, and asks CTest about a test.
Invocation invocation_of(const Plan& plan);

}  // namespace pprofkit::workload
