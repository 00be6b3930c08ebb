#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/view.hpp"
#include "check/blame.hpp"
#include "check/losses.hpp"
#include "run/run.hpp"

namespace pprofkit::check {

using analysis::Estimate;
using Estimates = std::map<std::string, Estimate>;

inline constexpr const char* own_group = "self";
inline constexpr const char* with_callees_group = "cumulative";
inline constexpr const char* task_call_group = "task, per call";
inline constexpr const char* iteration_group = "benchmark, per iteration";

// Its rows are means from run.json, rather than parts of the total.
inline bool is_metered(std::string_view group) {
  return group == task_call_group || group == iteration_group;
}

// What one run says.
struct Measurement {
  profile::ValueType type;
  bool is_sampled = true;
  double duration_ns = 0;  // 0 if unknown.
  Estimate total;
  // By group: one of those above, or "label KEY".
  std::map<std::string, Estimates> groups;
  Stacks stacks;
  std::map<std::string, std::string> libraries;  // Of the functions that are not the user's.
  std::vector<Loss> losses;
  std::string failure;        // How the program ended, if that may have been early.
  double fast_overhead = 0;   // The most that samples between ticks may have added, as a share of the total.
  double nameless_share = 0;  // Of the total, in code whose functions have no names.
  bool runs_benchmarks = false;                    // With Google Benchmark.
  std::map<std::string, std::int64_t> iterations;  // Of each benchmark.

  // All but the metered rows.
  void scale(double factor);
};

Measurement measure_total(const analysis::View& view);
void measure_functions(const analysis::View& view, Measurement& measurement);
// Samples without the label are left out.
Estimates measure_label(const analysis::View& view, const std::string& key);

// The mean cost of one call of a task: bytes for mem, wall time for wall, and otherwise CPU time.
Estimate measure_task(const run::Task& task, run::Mode mode);

}  // namespace pprofkit::check
