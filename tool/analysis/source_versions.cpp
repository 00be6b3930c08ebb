#include "analysis/source_versions.hpp"

#include <zlib.h>

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "analysis/source.hpp"
#include "base/modified.hpp"

namespace pprofkit::analysis {
namespace {

namespace fs = std::filesystem;

// Room for an amalgamation such as SQLite's.
constexpr std::size_t largest_source = 16 << 20;
// More would delay the end of a recording.
constexpr std::size_t most_checksums = 2000;

constexpr std::string_view checksum_prefix = "# source ";
// In place of a checksum, since the text that was compiled is gone.
constexpr std::string_view newer_than_program = "newer";

bool is_under(const fs::path& file, const fs::path& root) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(root, ignored);
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

// Line endings and a byte order mark move no line.
std::string checksum_of(std::string_view text) {
  std::string plain(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
  std::erase(plain, '\r');
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), plain.size()));
}

// For each source file, the programs and libraries that have code from it.
std::map<profile::StringId, std::set<profile::MappingId>> modules_by_file(const profile::Profile& profile) {
  std::map<profile::StringId, std::set<profile::MappingId>> modules;
  for (const profile::Location& location : profile.locations) {
    for (const profile::Line& line : location.lines) {
      const profile::StringId file = profile.functions[line.function].file;
      if (file != profile::empty_string && location.mapping != profile::no_mapping) {
        modules[file].insert(location.mapping);
      }
    }
  }
  return modules;
}

}  // namespace

std::optional<SourceText> read_under_roots(const std::string& file, const std::vector<fs::path>& roots) {
  const std::optional<fs::path> found = find_source(file, {.search = roots});
  std::error_code ignored;
  const fs::path path = found ? fs::canonical(*found, ignored) : fs::path();
  if (std::ranges::none_of(roots, [&](const fs::path& root) { return is_under(path, root); })) {
    return std::nullopt;
  }
  try {
    SourceText source{path, read_file(path, largest_source)};
    return source.text.find('\0') == std::string::npos ? std::optional(std::move(source)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void add_source_checksums(profile::Profile& profile, const std::vector<fs::path>& roots) {
  for (const auto& [file, modules] : modules_by_file(profile)) {
    if (profile.comments.size() >= most_checksums) {
      return;
    }
    if (const std::optional<SourceText> source = read_under_roots(profile.strings[file], roots)) {
      std::int64_t built = profile.time_nanos;
      for (const profile::MappingId module : modules) {
        built = std::min(
            built, base::modified_unix_ns(profile.strings[profile.mappings[module].file]).value_or(built));
      }
      const bool is_newer = base::modified_unix_ns(source->path) > built;
      profile.comments.push_back(fmt::format(
          "{}{} {}", checksum_prefix, is_newer ? std::string(newer_than_program) : checksum_of(source->text),
          profile.strings[file]));
    }
  }
}

void SourceVersions::add(const profile::Profile& profile) {
  add_recording_time(profile.time_nanos);
  for (const std::string& comment : profile.comments) {
    const std::size_t gap = comment.find(' ', checksum_prefix.size());
    if (comment.starts_with(checksum_prefix) && gap != std::string::npos) {
      checksums_.emplace(fs::path(comment.substr(gap + 1)).lexically_normal(),
                         comment.substr(checksum_prefix.size(), gap - checksum_prefix.size()));
    }
  }
}

void SourceVersions::add_recording_time(std::int64_t unix_ns) {
  if (unix_ns > 0) {
    recorded_unix_ns_ = std::min(recorded_unix_ns_, unix_ns);
  }
}

std::string SourceVersions::warning_for(const std::string& file, const SourceText& source) const {
  const auto [first, last] = checksums_.equal_range(fs::path(file).lexically_normal());
  const std::string checksum = checksum_of(source.text);
  const auto other = std::find_if(first, last, [&](const auto& entry) { return entry.second != checksum; });
  const std::string effect = ", so the costs may be beside the wrong lines. Build and record again.";
  if (other != last) {
    return (other->second == newer_than_program ? "This file was modified after the program was built"
                                                : "This file has changed since the run") +
           effect;
  }
  const bool is_newer = first == last && base::modified_unix_ns(source.path) > recorded_unix_ns_;
  return is_newer ? "This file was modified after the run began" + effect : "";
}

}  // namespace pprofkit::analysis
