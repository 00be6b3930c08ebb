#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "run/run.hpp"
#include "trace/reader.hpp"

namespace pprofkit::analysis {

// The calls of one scope or region, over all threads. The times are wall time, and cover only the calls that
// are slices in the trace.
struct ScopeTimes {
  std::string name;
  std::string file;  // Empty for a region.
  std::int32_t line = 0;
  std::int64_t count = 0;
  std::int64_t slices = 0;
  bool throttled = false;
  std::int64_t total_ns = 0;  // A recursive call adds nothing to its outermost one.
  std::int64_t self_ns = 0;   // Outside the slices within it.
  std::int64_t mean_ns = 0;
  std::int64_t p99_ns = 0;
  std::int64_t max_ns = 0;
};

// The longest total first. The run's probes, if it is known, tell of the calls that left no slice.
std::vector<ScopeTimes> time_scopes(const trace::Trace& trace, const std::vector<run::Probe>& probes);

}  // namespace pprofkit::analysis
