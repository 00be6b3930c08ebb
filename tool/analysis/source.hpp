#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "analysis/options.hpp"

namespace pprofkit::analysis {

// Tries the search folders, the path itself, and the fallback folders. In a folder it tries the whole path,
// and then ever shorter ends of it.
std::optional<std::filesystem::path> find_source(const std::string& file, const SourcePaths& paths);

}  // namespace pprofkit::analysis
