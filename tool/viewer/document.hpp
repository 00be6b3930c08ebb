#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/source_versions.hpp"
#include "run/run.hpp"
#include "viewer/instructions.hpp"
#include "viewer/memory.hpp"
#include "viewer/samples.hpp"
#include "viewer/tables.hpp"
#include "viewer/timeline.hpp"

namespace pprofkit::viewer {

struct SourceFile {
  std::string text;
  std::string warning;  // If it may have changed since the run.
};

// Everything that one page shows. Filtering and adding up happen in the page, so that a saved report can do
// all that a served one can.
struct Document {
  std::string title;
  std::vector<std::string> warnings;
  std::unique_ptr<Tables> tables = std::make_unique<Tables>();
  std::vector<SampleSet> profiles;
  std::vector<SampleSet> base;              // Of each name, the usual one comes first, and then older runs.
  std::vector<std::string> unloaded_bases;  // The files of yet older runs.
  bool is_comparison = false;               // The user named the base, or it came in the same file.
  std::optional<Timeline> timeline;
  std::optional<run::Run> run;
  std::optional<Memory> memory;  // In a workload's folder, it is of another run than `run`.
  Instructions instructions;
  std::vector<std::filesystem::path> source_roots;
  analysis::SourceVersions source_versions;

  // Only in a saved report, which has no server to ask.
  std::map<StringId, SourceFile> sources;
  std::string graph_error;
  std::map<std::string, std::string> saved_instructions;

  // How much shrink.hpp has left; 0 if it merged none.
  std::size_t kept_stacks = 0;
};

// Works for a const document too.
template <typename AnyDocument, typename Visit>
void for_each_set(AnyDocument& document, const Visit& visit) {
  for (auto& set : document.profiles) {
    visit(set);
  }
  for (auto& set : document.base) {
    visit(set);
  }
  if (document.timeline && document.timeline->samples) {
    visit(*document.timeline->samples);
  }
  if (document.memory && document.memory->moments) {
    visit(*document.memory->moments);
  }
}

}  // namespace pprofkit::viewer
