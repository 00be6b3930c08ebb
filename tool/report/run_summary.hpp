#pragma once

#include <filesystem>
#include <iosfwd>

namespace pprofkit::report {

// The top functions of each profile in a run folder, the tables and warnings of its run.json, and where the
// files are. A file that cannot be read becomes a line that says so.
void print_run_summary(const std::filesystem::path& path, std::ostream& out);

}  // namespace pprofkit::report
