#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pprofkit/profile/profile.hpp>

// Whether a source file still has the text that a profile's line numbers refer to.
namespace pprofkit::analysis {

struct SourceText {
  std::filesystem::path path;
  std::string text;
};

// Nothing unless the file is text, and lies under one of the roots once links are followed. A profile can
// name any path, so nothing else is read.
std::optional<SourceText> read_under_roots(const std::string& file,
                                           const std::vector<std::filesystem::path>& roots);

// Gives a profile that was just recorded a checksum of each of its source files under the roots. They are
// comments that start with "#", which readers of pprof files do not show.
void add_source_checksums(profile::Profile& profile, const std::vector<std::filesystem::path>& roots);

class SourceVersions {
 public:
  void add(const profile::Profile& profile);
  // A file without a checksum is judged by the earliest of these times. 0 stands for none.
  void add_recording_time(std::int64_t unix_ns);

  // A sentence, or "" if there is no reason for doubt. `file` is as the profile names it.
  std::string warning_for(const std::string& file, const SourceText& source) const;

 private:
  std::multimap<std::string, std::string> checksums_;
  std::int64_t recorded_unix_ns_ = INT64_MAX;
};

}  // namespace pprofkit::analysis
