#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "run/folder.hpp"
#include "workload/plan.hpp"

// The automatic choice of a workload's functions. It is made right after a run, while the sources are still
// those that were profiled, and kept in a file. cmake/profiling/scripts/Choice.cmake puts it into the twin
// before a trace.
namespace pprofkit::workload {

enum class Choosing : std::uint8_t {
  no,       // FUNCTIONS names them.
  implied,  // It is not given.
  asked,    // FUNCTIONS auto
};

std::filesystem::path choice_file(const Plan& plan);

// Learns from a run that has just ended. Returns what to tell the user, if anything.
std::string update_choice(const Plan& plan, Choosing choosing, run::Mode mode, const run::RunFolder& folder);

}  // namespace pprofkit::workload
