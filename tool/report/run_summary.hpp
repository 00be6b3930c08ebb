#pragma once

#include <filesystem>
#include <iosfwd>

#include "analysis/scopes.hpp"
#include "run/folder.hpp"

namespace pprofkit::report {

// None for a large trace, of which it adds a warning to the run.
std::vector<analysis::ScopeTimes> scopes_for_summary(const run::RunFolder& folder, run::Run& run);

// The top functions of each profile in a run folder, the tables and warnings of its run.json, and where the
// files are. A file that cannot be read becomes a line that says so.
void print_run_summary(const std::filesystem::path& path, std::ostream& out);

}  // namespace pprofkit::report
