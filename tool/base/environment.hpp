#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pprofkit::base {

std::string_view version();

// An empty variable counts as unset.
std::optional<std::string> environment_variable(const std::string& name);

// Searches PATH, unless the name holds a slash.
std::optional<std::filesystem::path> find_program(std::string_view name);

std::filesystem::path own_executable();

// The folder above bin/: an install prefix, or the build folder.
std::filesystem::path own_prefix();

}  // namespace pprofkit::base
