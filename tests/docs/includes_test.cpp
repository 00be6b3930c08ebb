// The includes between folders are those that the tables of docs/architecture.md allow.

#include <map>
#include <regex>
#include <set>

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "support/testing.hpp"

namespace pprofkit::test {
namespace {

namespace fs = std::filesystem;

// For each folder, those that it may include from.
using Layers = std::map<std::string, std::set<std::string>>;

Layers read_tables() {
  Layers allowed;
  std::set<std::string> above;
  for (const std::string& line : base::split(read_file(source_dir() / "docs" / "architecture.md"), '\n')) {
    if (!line.starts_with("| `")) {
      above.clear();
      continue;
    }
    const std::vector<std::string> pieces = base::split(base::split(line, '|')[1], '`');
    std::set<std::string> row;
    for (std::size_t index = 1; index < pieces.size(); index += 2) {
      row.insert(pieces[index]);
      allowed.try_emplace(pieces[index], above);
    }
    above.merge(row);
  }
  return allowed;
}

// The innermost folder round a file that the tables name, or nothing.
std::string folder_of(const Layers& layers, const fs::path& file) {
  fs::path folder = file.lexically_normal().lexically_relative(source_dir());
  while (!folder.empty() && !layers.contains(folder)) {
    folder = folder.parent_path();
  }
  return folder;
}

std::set<std::string> folders_included_by(const Layers& layers, const fs::path& file) {
  static const std::regex include(R"(#include ["<]([^">]+/[^">]+)[">].*)");
  std::set<std::string> folders;
  for (const std::string& line : base::split(read_file(file), '\n')) {
    std::smatch match;
    if (!line.starts_with("#include") || !std::regex_match(line, match, include)) {
      continue;
    }
    for (const char* root :
         {"tool", "tool/profile/include", "instrumenter", "runtime", "runtime/include", "runtime/src"}) {
      if (const fs::path header = source_dir() / root / match.str(1); fs::exists(header)) {
        folders.insert(folder_of(layers, header));
      }
    }
  }
  return folders;
}

TEST(Architecture, IncludesPointOneWay) {
  const auto allowed = read_tables();
  int crossings = 0;
  for (const char* part : {"tool", "instrumenter", "runtime"}) {
    for (auto file = fs::recursive_directory_iterator(source_dir() / part); file != end(file); ++file) {
      if (file.depth() == 0 || !file->is_regular_file()) {
        continue;
      }
      const std::string own = folder_of(allowed, *file);
      ASSERT_TRUE(allowed.contains(own))
          << "the folder of " << file->path() << " is missing from docs/architecture.md";
      for (const std::string& other : folders_included_by(allowed, *file)) {
        EXPECT_TRUE(other == own || allowed.at(own).contains(other)) << file->path() << " includes " << other;
        crossings += other != own ? 1 : 0;
      }
    }
  }
  EXPECT_GT(crossings, 100);
}

}  // namespace
}  // namespace pprofkit::test
