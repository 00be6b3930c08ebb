#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>

namespace pprofkit::base {

// When a file was last written, on the clock that profiles are dated by. Nothing if it cannot be examined.
inline std::optional<std::int64_t> modified_unix_ns(const std::filesystem::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) {
    return std::nullopt;
  }
  return status.st_mtim.tv_sec * std::int64_t{1'000'000'000} + status.st_mtim.tv_nsec;
}

}  // namespace pprofkit::base
