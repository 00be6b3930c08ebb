#pragma once

#include <iosfwd>

#include "analysis/options.hpp"
#include "analysis/scopes.hpp"
#include "run/folder.hpp"

// The tables of summary.hpp and run_summary.hpp as JSON, each on one line. The options cap their rows.
namespace pprofkit::report {

void write_tasks_json(const run::Run& run, const analysis::Options& options, std::ostream& out);
void write_states_json(const run::Run& run, const analysis::Options& options, std::ostream& out);
void write_summary_json(const run::RunFolder& folder, const analysis::Options& options, std::ostream& out);
// The run has its memory, or its leaks.
void write_allocations_json(const run::Run& run, const analysis::Options& options, std::ostream& out);
void write_leaks_json(const run::Run& run, const analysis::Options& options, std::ostream& out);
void write_scopes_json(const std::vector<analysis::ScopeTimes>& scopes,
                       const std::vector<std::string>& warnings, const analysis::Options& options,
                       std::ostream& out);

}  // namespace pprofkit::report
