#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/options.hpp"
#include "load/load.hpp"
#include "viewer/document.hpp"

namespace pprofkit::viewer {

struct Inputs {
  // As for load::load_profiles, except that a folder gives all its modes. Profiles of one kind are merged.
  std::vector<std::string> sources;
  // Its bases are shown beside the profiles, not subtracted. By default they are a run folder's previous/.
  load::LoadOptions loading;
  // The filters and the sample type count. Its source folders are roots, beside those of the run; with
  // neither, the current folder is.
  analysis::Options options;
  bool without_source = false;
};

Document load_document(const Inputs& inputs);

// Differs whenever loading again might give something new.
std::string fingerprint(const Inputs& inputs);

}  // namespace pprofkit::viewer
