#pragma once

#include <map>
#include <set>
#include <string>

#include <clang/Basic/SourceManager.h>

#include "select/paths.hpp"

namespace pprofkit::instrument {

// Tells which of clang's locations are in the project. It serves one source manager.
class ProjectFiles {
 public:
  explicit ProjectFiles(const std::set<std::string>& files) : files_(files) {}

  // The canonical path, or nothing outside the project.
  const std::string& at(const clang::SourceManager& sources, clang::SourceLocation location) {
    location = sources.getExpansionLoc(location);
    const auto [known, is_new] = paths_.try_emplace(sources.getFileID(location));
    if (is_new && location.isValid()) {
      const std::string path = resolver_.resolve(sources.getFilename(location).str());
      known->second = files_.contains(path) ? path : "";
    }
    return known->second;
  }

 private:
  const std::set<std::string>& files_;
  FileResolver resolver_;
  std::map<clang::FileID, std::string> paths_;
};

}  // namespace pprofkit::instrument
