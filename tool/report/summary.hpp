#pragma once

#include <cstddef>
#include <iosfwd>
#include <limits>
#include <vector>

#include "analysis/scopes.hpp"
#include "run/run.hpp"

// A Run as text. A part with nothing to say prints nothing.
namespace pprofkit::report {

// Totals, the first rows of each table, throttled probes, skipped functions, facts and warnings.
void print_summary(const run::Run& run, std::ostream& out,
                   const std::vector<analysis::ScopeTimes>& scopes = {});

// As an argument to paste into profiling_add.
std::string cmake_quote(std::string_view text);

inline constexpr int summary_rows = 10;
inline constexpr std::size_t all_rows = std::numeric_limits<std::size_t>::max();

// Each is sorted by cost, and says how many rows it leaves out.
void print_tasks(const run::Run& run, std::ostream& out, std::size_t max_rows = all_rows);
void print_slowest_tasks(const run::Run& run, std::ostream& out, std::size_t max_rows = all_rows);
void print_states(const run::Run& run, std::ostream& out, std::size_t max_rows = all_rows);
void print_openmp_regions(const run::Run& run, std::ostream& out, std::size_t max_rows = all_rows);
void print_probes(const std::vector<run::Probe>& probes, std::ostream& out, std::size_t max_rows = all_rows);
void print_scopes(const std::vector<analysis::ScopeTimes>& scopes, std::ostream& out,
                  std::size_t max_rows = all_rows);

}  // namespace pprofkit::report
