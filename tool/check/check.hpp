#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "check/comparison.hpp"
#include "check/matched_names.hpp"
#include "load/load.hpp"

namespace pprofkit::check {

struct Breakdown {
  bool total = false;
  bool functions = false;
  bool tasks = false;
  std::vector<std::string> labels;

  // "total", "function", "task" or "label:KEY". Throws Error for anything else.
  void add(const std::string& name);
  bool is_empty() const { return !total && !functions && !tasks && labels.empty(); }
};

struct Request {
  // Each source is one run.
  std::vector<std::string> before;
  std::vector<std::string> after;
  bool is_differential = false;  // Both lists name the same files, each of which holds both sides.
  Breakdown by;          // If empty, the total and the functions; for a trace, the total and the tasks.
  std::string per_task;  // If set, each run's costs are divided by its calls of this task.
  Limits limits;
  load::LoadOptions loading;
  analysis::Options options;
};

// Reads runs, and judges them. It prints each warning once, on standard error.
class Judge {
 public:
  // The request's sources must exist, but they are not read.
  explicit Judge(const Request& request);

  // Each throws Error if the run cannot be read.
  void add_before(const std::string& source) { before_.push_back(read(source, true)); }
  void add_after(const std::string& source) { after_.push_back(read(source, false)); }

  // Throws Error if the runs lack what is to be compared, or too much to be sure. With `misses`, they are
  // pairs.
  Comparison compare(std::optional<double> misses = std::nullopt) const;

 private:
  Measurement read(const std::string& source, bool is_old);
  Measurement measure_profile(const std::string& source, const run::Run& run, bool is_old);
  void add_meters(const run::Run& run, Measurement& measurement) const;
  void require_something_compared() const;
  void warn(const std::string& warning);

  const Request& request_;
  load::LoadOptions loading_;
  Breakdown by_;
  MatchedNames names_{loading_.symbolization.names == symbolize::NameStyle::brief};
  // Every run has a run.json, and no filter is on: its exact figures cannot be filtered.
  bool has_meters_ = false;
  bool some_sample_passed_ = false;
  std::set<std::string> warnings_;
  std::vector<Measurement> before_;
  std::vector<Measurement> after_;
};

// Of all the request's sources.
Comparison judge(const Request& request);

}  // namespace pprofkit::check
