#pragma once

#include <pprofkit/profile/filter.hpp>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pprofkit::analysis {

// What one row or node stands for.
enum class Granularity : std::uint8_t { functions, filefunctions, files, lines, addresses };

struct Detail {
  Granularity granularity = Granularity::functions;
  bool inlines = true;  // If not, inlined calls count as the function that holds them.
  bool columns = false;
};

// Where to find source files.
struct SourcePaths {
  std::vector<std::filesystem::path> search;
  std::vector<std::string> trim;                // Prefixes to take off the paths in the profile.
  std::vector<std::filesystem::path> fallback;  // Only for files that are not at their own path.
};

// pprof's options, with its defaults.
struct Options {
  std::string sample_index;               // A sample type's name or position; the profile's default if empty.
  std::vector<profile::Filters> filters;  // All apply.
  std::vector<std::string> tag_roots;
  std::vector<std::string> tag_leaves;
  bool hide_stdlib = false;
  bool relative_percentages = false;  // Take the total after the filters.
  bool foretells = false;             // Errors are of what another run would give. See Sampling.

  Detail detail;
  bool sort_by_cum = false;
  bool trim = true;
  std::optional<int> node_count;  // 0: no limit. By default 80 in graphs and trees, and no limit in tables.
  double node_fraction = 0.005;
  double edge_fraction = 0.001;
  bool drop_negative = false;
  std::string unit;  // "auto": one for each value. Empty or "minimum": one for the report.

  std::string pattern;  // The functions that peek and list show.
  SourcePaths sources;

  // The name and expression of each filter that is on.
  std::vector<std::pair<std::string_view, std::string_view>> active_filters() const {
    std::vector<std::pair<std::string_view, std::string_view>> all;
    for (const profile::Filters& each : filters) {
      std::ranges::copy(each.active(), std::back_inserter(all));
    }
    return all;
  }

  std::size_t row_limit() const {
    return trim && node_count > 0 ? static_cast<std::size_t>(*node_count) : SIZE_MAX;
  }

  // Returns how many rows it has cut off.
  template <typename Row>
  std::size_t trim_rows(std::vector<Row>& rows) const {
    const std::size_t extra = rows.size() - std::min(rows.size(), row_limit());
    rows.resize(rows.size() - extra);
    return extra;
  }
};

}  // namespace pprofkit::analysis
