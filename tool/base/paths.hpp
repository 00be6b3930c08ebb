#pragma once

#include <filesystem>
#include <system_error>

// Questions about a path that never throw: one that cannot be examined is not there. Links are followed.
namespace pprofkit::base {

inline bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

inline bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

// Not a pipe or a device, which can be read only once.
inline bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace pprofkit::base
