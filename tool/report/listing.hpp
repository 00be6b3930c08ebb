#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/frame_costs.hpp"
#include "analysis/source_versions.hpp"

// What --list and --disasm have in common.
namespace pprofkit::report {

struct ListedCost {
  std::int64_t flat = 0;
  std::int64_t cum = 0;
  analysis::FrameCost estimates;
  std::size_t last_sample = 0;

  void add(std::int64_t value, const analysis::Estimate& estimate, std::size_t sample_number, bool is_leaf) {
    if (is_leaf) {
      flat += value;
      estimates.flat += estimate;
    }
    if (std::exchange(last_sample, sample_number) != sample_number) {
      cum += value;
      estimates.cum += estimate;
    }
  }
};

struct SourceFile {
  std::optional<std::filesystem::path> path;
  std::vector<std::string> lines;
  std::string warning;  // That it may have changed since it was profiled.
};

SourceFile read_source_file(const std::string& file, const analysis::SourcePaths& paths,
                            const analysis::SourceVersions& versions);
std::string printable_source(std::string_view line);

// Two lines.
std::string routine_heading(const analysis::View& view, const std::ostream& out, const std::string& title,
                            const ListedCost& cost);
// Dimmed if it has no cost.
void print_listed_row(std::ostream& out, const std::string& row, std::int64_t cum);
void print_trimmed(std::ostream& out, std::size_t trimmed_functions);

// The JSON up to the first function.
std::string functions_opening(const analysis::View& view, std::size_t trimmed_functions);
// As members of a JSON object.
std::string cost_members(const analysis::View& view, const ListedCost& cost);

}  // namespace pprofkit::report
