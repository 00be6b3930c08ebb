#include "base/environment.hpp"

#include <unistd.h>

#include <cstdlib>

#include <pprofkit/profile/error.hpp>

#include "base/format.hpp"
#include "base/paths.hpp"

namespace pprofkit::base {
namespace {

bool is_program(const std::filesystem::path& file) {
  return is_file(file) && ::access(file.c_str(), X_OK) == 0;
}

}  // namespace

std::string_view version() {
  return PPROFKIT_VERSION;
}

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

std::optional<std::filesystem::path> find_program(std::string_view name) {
  if (name.find('/') != std::string_view::npos) {
    return is_program(name) ? std::optional<std::filesystem::path>(name) : std::nullopt;
  }
  for (const std::string& folder : split(environment_variable("PATH").value_or("/usr/bin:/bin"), ':')) {
    std::filesystem::path candidate = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (is_program(candidate)) {
      return candidate;
    }
  }
  return std::nullopt;
}

std::filesystem::path own_executable() {
  std::error_code error;
  std::filesystem::path file = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) {
    throw Error("cannot read /proc/self/exe: " + error.message() + ". Mount /proc and try again");
  }
  return file;
}

std::filesystem::path own_prefix() {
  return own_executable().parent_path().parent_path();
}

}  // namespace pprofkit::base
