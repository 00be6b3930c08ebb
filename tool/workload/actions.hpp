#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "run/run.hpp"
#include "workload/choice.hpp"
#include "workload/plan.hpp"

// What the CMake module's targets and tests do once the twin is built. Each returns the exit status.
namespace pprofkit::workload {

struct Request {
  Plan plan;
  run::Mode mode = run::Mode::cpu;
  bool leaks = false;  // In mem mode, with a run folder of its own.
  Choosing choosing = Choosing::no;
  int runs = 3;
  std::vector<std::filesystem::path> bases;  // For check, in place of the workload's baseline.
  std::vector<std::string> check_arguments;
};

int run_action(const Request& request);       // pprof-<mode>
int view_action(const Request& request);      // pprof-viz-<mode>
int open_action(const Request& request);      // pprof-open-<mode>
int diff_action(const Request& request);      // pprof-diff-<mode>
int baseline_action(const Request& request);  // pprof-baseline-<mode>
int check_action(const Request& request);     // profiling_add_test
int choose_action(const Request& request);    // Before a trace with FUNCTIONS auto

}  // namespace pprofkit::workload
