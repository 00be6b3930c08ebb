#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "symbolize/binary.hpp"
#include "symbolize/names.hpp"

namespace pprofkit::symbolize {

struct SearchPaths {
  // Tried before a mapping's own path, as pprof does: <folder>/<build id>/<name>, <folder>/<name> and
  // <folder>/<path>.
  std::vector<std::filesystem::path> binaries;
  // These hold .build-id/ and the files that debug links name.
  std::vector<std::filesystem::path> debug_files{"/usr/lib/debug"};

  // The defaults, after the lists in PPROF_BINARY_PATH and PPROFKIT_DEBUG_PATH.
  static SearchPaths from_environment();
};

struct Options {
  // Stands in for the file of the first mapping, which then names it.
  std::filesystem::path main_binary;
  // Also replaces the lines that locations already have, where the binary is found.
  bool force = false;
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

  // Gives lines to the locations that have none, from their mappings' files. Returns a warning for each file
  // that was needed and could not be used.
  std::vector<std::string> symbolize(profile::Profile& profile, const Options& options = {});

 private:
  SearchPaths paths_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Binary>> binaries_;
};

// Sets functions' names from their system names. In the brief style a name that its producer already made
// readable is left alone, as in pprof.
void rename_functions(profile::Profile& profile, NameStyle style = NameStyle::brief);

}  // namespace pprofkit::symbolize
