#pragma once

#include <filesystem>
#include <iosfwd>
#include <vector>

#include "rewrite/plan.hpp"
#include "survey/report.hpp"

namespace pprofkit::instrument {

// One for each source in a compile_commands.json, or in that of a folder.
std::vector<CommandLine> read_compilations(const std::filesystem::path& path);

// Plans each of those. Writes no file.
std::vector<Plan> plan_database(const std::filesystem::path& path, const Selection& selection);

void print_list(const Report& report, std::ostream& out);

// A unified diff without context lines.
void print_diff(const std::vector<Plan>& plans, std::ostream& out);

}  // namespace pprofkit::instrument
