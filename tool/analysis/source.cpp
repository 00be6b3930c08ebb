#include "analysis/source.hpp"

#include "base/paths.hpp"

namespace pprofkit::analysis {
namespace {

namespace fs = std::filesystem;
using base::is_file;

std::optional<fs::path> find_by_ending(const fs::path& path, const std::vector<fs::path>& folders) {
  for (std::string end = path.relative_path().string(); !end.empty();) {
    for (const fs::path& folder : folders) {
      if (is_file(folder / end)) {
        return folder / end;
      }
    }
    const std::size_t slash = end.find('/');
    end.erase(0, slash == std::string::npos ? slash : slash + 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<fs::path> find_source(const std::string& file, const SourcePaths& paths) {
  fs::path path = fs::path(file).lexically_normal();
  std::error_code ignored;
  for (const fs::path& folder : paths.search) {
    // The file is where the profile says. A shorter end of its path could name another one.
    const fs::path within = path.lexically_relative(fs::absolute(folder, ignored).lexically_normal());
    if (!within.empty() && *within.begin() != ".." && is_file(path)) {
      return path;
    }
  }
  if (auto found = find_by_ending(path, paths.search)) {
    return found;
  }
  return is_file(path) ? path : find_by_ending(path, paths.fallback);
}

}  // namespace pprofkit::analysis
