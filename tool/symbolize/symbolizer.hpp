#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "symbolize/binary.hpp"
#include "symbolize/debuginfod.hpp"
#include "symbolize/names.hpp"

namespace pprofkit::symbolize {

struct SearchPaths {
  // Tried before a mapping's own path, as pprof does: <folder>/<build id>/<name>, <folder>/<name> and
  // <folder>/<path>.
  std::vector<std::filesystem::path> binaries;
  // These hold .build-id/ and the files that debug links name.
  std::vector<std::filesystem::path> debug_files{"/usr/lib/debug"};
  // What is in none of them is asked of the servers in DEBUGINFOD_URLS.
  bool has_servers = false;

  // The defaults, after the lists in PPROF_BINARY_PATH and PPROFKIT_DEBUG_PATH.
  static SearchPaths from_environment();
};

struct Options {
  // Stands in for the file of the first mapping, which then names it.
  std::filesystem::path main_binary;
  // Also replaces the lines that locations already have, where the binary is found.
  bool force = false;
  // May wait for debuginfod.
  bool downloads = true;
  // Adds a comment for each file whose names another recording may well lack. See extra_names_comment.
  bool notes_extra_names = false;
};

// Opens each binary once, and remembers each address. Any thread may call any member.
class Symbolizer {
 public:
  explicit Symbolizer(SearchPaths paths = SearchPaths::from_environment()) : paths_(std::move(paths)) {}

  // The file with this build id ("" for any), which lives as long as the symbolizer. Throws Error if there is
  // none. A recorder calls this as soon as a module loads: the names then survive a rebuild or deletion.
  // A `stand_in` is read in the place of the path.
  Binary& binary(const std::filesystem::path& path, const std::string& build_id = "",
                 const std::filesystem::path& stand_in = {});

  // The same, but it may wait for debuginfod to send the file or its debug information.
  Binary& fetch_binary(const std::filesystem::path& path, const std::string& build_id);

  // Gives lines to the locations that have no name, from their mappings' files. Code without a symbol gets
  // the name of its function's range. Returns a warning for each file that was needed and could not be used.
  std::vector<std::string> symbolize(profile::Profile& profile, const Options& options = {});

 private:
  Binary& open_first(const std::vector<std::filesystem::path>& candidates, const std::filesystem::path& path,
                     const std::string& build_id);

  SearchPaths paths_;
  Debuginfod servers_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Binary>> binaries_;
};

// False if it has no function, or only a range such as libfoo.so+0x1a40.
bool has_name(const profile::Profile& profile, const profile::Location& location);

// The address in the binary of one in the profile.
std::optional<std::uint64_t> link_address(const Binary& binary, const profile::Mapping& mapping,
                                          std::uint64_t address);

// The hidden comment of a recording that has names for this file from debuginfod, MiniDebugInfo or dwz's
// shared file. The file is empty for the names from perf maps.
std::string extra_names_comment(const std::filesystem::path& file);

// Sets functions' names from their system names. In the brief style a name that its producer already made
// readable is left alone, as in pprof.
void rename_functions(profile::Profile& profile, NameStyle style = NameStyle::brief);

}  // namespace pprofkit::symbolize
