#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "trace/activity.hpp"
#include "viewer/tables.hpp"

namespace pprofkit::viewer {

struct SampleType {
  profile::ValueType type;
  std::string graph;      // The unfiltered call graph, for a saved report.
  std::string own_graph;  // The same without library frames.
};

struct Row {
  StackId stack = 0;
  LabelSetId labels = 0;
  std::uint32_t place = 0;  // In a continuous folder the interval, in a trace the thread.
  std::int64_t begin = 0;   // These two only in a trace.
  std::int64_t duration = 0;
};

// Of a value; see analysis::Estimate.
struct Doubt {
  double variance = 0;
  double samples = 0;
};

// What tells one run from another in a comparison.
struct Origin {
  std::string title;  // Its files, or its place among a folder's earlier runs.
  std::string command;
  std::int64_t start_unix_ns = 0;
  std::size_t runs = 1;                          // How many were added up.
  std::map<std::string, std::string> build_ids;  // By the module's file name.
};

// A profile, as rows that refer to the page's tables.
struct SampleSet {
  std::string name;
  Origin origin;
  std::vector<SampleType> types;
  std::size_t default_column = 0;
  std::vector<Row> rows;
  std::vector<std::int64_t> values;    // For each row, one for each type.
  std::vector<Doubt> doubts;           // One for each value.
  std::vector<trace::Span> intervals;  // Unix milliseconds; empty unless the folder is continuous.
  bool is_of_another_run = false;      // Than the trace, whose samples are then no part of it.

  std::span<const std::int64_t> values_of(std::size_t row) const {
    return std::span(values).subspan(row * types.size(), types.size());
  }
};

// A set with the profile's sample types and no rows.
SampleSet empty_set(std::string name, const profile::Profile& profile);

// The profile must have the set's types.
void add_rows(SampleSet& set, const profile::Profile& profile, std::uint32_t place, Tables& tables);

// Adds up the rows from `first` on that have the same stack, labels and place, and begin in the same stretch
// of this length.
void combine_rows(SampleSet& set, std::size_t first = 0, std::int64_t stretch = 1);

}  // namespace pprofkit::viewer
