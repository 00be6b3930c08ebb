#pragma once

#include <string>
#include <vector>

#include "check/comparison.hpp"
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
  Breakdown by;  // If empty, the total and the functions; for a trace, the total and the tasks.
  Limits limits;
  load::LoadOptions loading;
  analysis::Options options;
};

// Prints warnings on standard error. Throws Error if the runs cannot be read, or lack what is to be compared.
Comparison judge(const Request& request);

}  // namespace pprofkit::check
