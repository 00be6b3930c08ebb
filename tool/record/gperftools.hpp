#pragma once

#include <map>

#include "record/options.hpp"

// What the gperftools engine needs before the program starts. runtime/src/gperftools drives the profilers.
namespace pprofkit::record {

// Whether the loader finds both libraries.
bool gperftools_is_installed();

// Throws Error if it is not installed, or cannot record what the options ask for.
void check_gperftools(const Options& options);

// Where the processes write gperftools' files. The next run removes it if the recorder is killed.
std::filesystem::path gperftools_folder(const std::filesystem::path& run_folder);

// To follow the runtime in LD_PRELOAD.
std::string gperftools_preloads(const Options& options);

// std::nullopt removes a variable.
std::map<std::string, std::optional<std::string>> gperftools_variables(const Options& options);

}  // namespace pprofkit::record
