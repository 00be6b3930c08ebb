#include "viewer/sources.hpp"

#include <algorithm>
#include <cmath>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "analysis/source.hpp"

namespace pprofkit::viewer {
namespace {

namespace fs = std::filesystem;

// Room for an amalgamation such as SQLite's.
constexpr std::size_t largest_source = 16 << 20;

bool is_under(const fs::path& file, const fs::path& root) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(root, ignored);
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

std::optional<std::string> read_under_roots(const Document& document, StringId file) {
  const auto found =
      analysis::find_source(document.tables->strings()[file], {.search = document.source_roots});
  std::error_code ignored;
  const fs::path path = found ? fs::canonical(*found, ignored) : fs::path();
  if (std::ranges::none_of(document.source_roots,
                           [&](const fs::path& root) { return is_under(path, root); })) {
    return std::nullopt;
  }
  try {
    std::string text = read_file(path, largest_source);
    return text.find('\0') == std::string::npos ? std::optional(std::move(text)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> read_source(const Document& document, StringId file) {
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
    if (std::optional<std::string> text = read_under_roots(document, file); text && text->size() <= limit) {
      limit -= text->size();
      document.sources[file] = std::move(*text);
    }
  }
}

}  // namespace pprofkit::viewer
