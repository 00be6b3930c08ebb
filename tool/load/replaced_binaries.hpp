#pragma once

#include <pprofkit/profile/parse.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace pprofkit::load {

// False if either is missing.
bool is_newer(const std::filesystem::path& file, const std::filesystem::path& than);

// gperftools and jemalloc record no build ids, so a rebuilt binary would give wrong names in silence. This
// returns a warning for each binary that is needed for names and seems not to be the one that ran.
// `profile_file` and `main_binary` may be empty.
std::vector<std::string> find_replaced_binaries(const profile::ParsedProfile& parsed,
                                                const std::filesystem::path& profile_file,
                                                const std::filesystem::path& main_binary);

// The binary on the command line may be a library, as its name then shows. Returns whether it is one.
bool substitute_library(profile::Profile& profile, const std::filesystem::path& binary);

}  // namespace pprofkit::load
