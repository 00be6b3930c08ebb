#include "load/replaced_binaries.hpp"

#include <pprofkit/profile/text.hpp>

#include <sys/stat.h>

#include <set>

namespace pprofkit::load {
namespace {

namespace fs = std::filesystem;
using namespace profile;

// Overlay file systems may put a layer's number in the high bits of what stat() reports.
bool has_other_inode(const fs::path& file, std::uint64_t inode) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 &&
         static_cast<std::uint32_t>(status.st_ino) != static_cast<std::uint32_t>(inode);
}

}  // namespace

bool is_newer(const fs::path& file, const fs::path& than) {
  std::error_code file_error;
  std::error_code than_error;
  return fs::last_write_time(file, file_error) > fs::last_write_time(than, than_error) && !file_error &&
         !than_error;
}

std::vector<std::string> find_replaced_binaries(const ParsedProfile& parsed, const fs::path& profile_file,
                                                const fs::path& main_binary) {
  const Profile& profile = parsed.profile;
  std::set<MappingId> needed;
  for (const Location& location : profile.locations) {
    if (location.lines.empty() && location.mapping != no_mapping &&
        profile.mappings[location.mapping].build_id == empty_string &&
        (!profile.mappings[location.mapping].has_functions || !main_binary.empty())) {
      needed.insert(location.mapping);
    }
  }
  std::vector<std::string> warnings;
  for (const MappingId id : needed) {
    const std::string& recorded = profile.strings[profile.mappings[id].file];
    const fs::path used = id == 0 && !main_binary.empty() ? main_binary : fs::path(recorded);
    const auto inode = parsed.inodes.find(recorded);
    // A binary at another path was chosen on purpose, and a copy has a new inode anyway.
    std::error_code ignored;
    const bool was_replaced = inode != parsed.inodes.end() && fs::equivalent(used, recorded, ignored) &&
                              has_other_inode(used, inode->second);
    if (was_replaced || is_newer(used, profile_file)) {
      warnings.push_back(printable(used.string()) +
                         (was_replaced ? " is not the file that ran" : " is newer than the profile") +
                         ", and the profile has no build id to check it by: if it was rebuilt, its names are "
                         "wrong; give the binary that ran, or record again");
    }
  }
  return warnings;
}

bool substitute_library(profile::Profile& profile, const std::filesystem::path& binary) {
  bool found = false;
  for (profile::Mapping& mapping : profile.mappings) {
    if (!binary.empty() &&
        std::filesystem::path(profile.strings[mapping.file]).filename() == binary.filename()) {
      if (&mapping == profile.mappings.data()) {
        return false;
      }
      mapping.file = profile.strings.intern(binary.string());
      found = true;
    }
  }
  return found;
}

}  // namespace pprofkit::load
