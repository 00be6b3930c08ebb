#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "load/load.hpp"
#include "symbolize/symbolizer.hpp"

namespace pprofkit::load {

// Opens the binaries that ran, to read their code. Any thread may call it.
class CodeFiles {
 public:
  CodeFiles(const std::vector<std::string>& sources, const LoadOptions& options);

  // Throws Error unless it finds the build that was profiled. Without a build id, that is a file which has
  // not changed since before the profile.
  symbolize::Binary& open(const profile::Profile& profile, profile::MappingId id);

 private:
  std::filesystem::path given_binary_;
  std::int64_t written_ns_ = INT64_MAX;  // When the oldest of the profiles' files was; 0 if one has no date.
  symbolize::Symbolizer symbolizer_;
};

}  // namespace pprofkit::load
