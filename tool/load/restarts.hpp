#pragma once

#include <filesystem>
#include <optional>

#include "run/folder.hpp"

namespace pprofkit::load {

// The run that goes with the profile of a source, if it has a run.json. For a continuous folder that is the
// sum of its recordings in the range, with facts that say where they cover another time than the intervals.
// Throws Error.
std::optional<run::Run> read_run_of(const std::filesystem::path& source, std::optional<run::Mode> mode,
                                    const run::TimeRange& range);

}  // namespace pprofkit::load
