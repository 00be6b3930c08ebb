#include "viewer/sources.hpp"

#include <algorithm>
#include <cmath>

namespace pprofkit::viewer {
namespace {

std::optional<SourceFile> read_under_roots(const Document& document, StringId file) {
  const std::string& name = document.tables->strings()[file];
  const std::optional<analysis::SourceText> source = analysis::read_under_roots(name, document.source_roots);
  if (!source) {
    return std::nullopt;
  }
  return SourceFile{source->text, document.source_versions.warning_for(name, *source)};
}

}  // namespace

std::optional<SourceFile> read_source(const Document& document, StringId file) {
  for (FrameId id = 0; file != profile::empty_string && id < document.tables->frame_count(); ++id) {
    if (document.tables->frame(id).file == file) {
      return read_under_roots(document, file);
    }
  }
  return std::nullopt;
}

void embed_sources(Document& document, std::size_t limit) {
  const Tables& tables = *document.tables;
  std::vector<double> frame_costs(tables.frame_count());
  for_each_set(document, [&](const SampleSet& set) {
    for (std::size_t row = 0; row < set.rows.size(); ++row) {
      for (const FrameId frame : tables.stack(set.rows[row].stack)) {
        frame_costs[frame] += 1 + std::abs(static_cast<double>(set.values_of(row)[set.default_column]));
      }
    }
  });
  std::map<StringId, double> file_costs;
  for (FrameId frame = 0; frame < frame_costs.size(); ++frame) {
    file_costs[tables.frame(frame).file] += frame_costs[frame];
  }
  file_costs.erase(profile::empty_string);
  std::vector<std::pair<StringId, double>> files(file_costs.begin(), file_costs.end());
  std::ranges::stable_sort(files, std::greater{}, [](const auto& file) { return file.second; });
  for (const auto& [file, cost] : files) {
    if (std::optional<SourceFile> source = read_under_roots(document, file);
        source && source->text.size() <= limit) {
      limit -= source->text.size();
      document.sources[file] = std::move(*source);
    }
  }
}

}  // namespace pprofkit::viewer
