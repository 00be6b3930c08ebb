#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "analysis/view.hpp"
#include "check/statistics.hpp"
#include "run/run.hpp"

namespace pprofkit::check {

using Estimates = std::map<std::string, Estimate>;

// Adds up a view's samples, each with the variance that sampling gives it.
class Measurer {
 public:
  explicit Measurer(const analysis::View& view);

  // False for a heap profile of every allocation.
  bool is_sampled() const;

  Estimate total() const;
  void by_function(Estimates& own, Estimates& with_callees) const;
  // Samples without the label are left out.
  Estimates by_label(const std::string& key) const;

 private:
  Estimate estimate(const profile::Sample& sample) const;
  double heap_variance(const profile::Sample& sample, double value) const;

  const analysis::View& view_;
  bool is_heap_;
  std::optional<std::size_t> count_column_;
  std::optional<std::size_t> bytes_column_;
  double period_;  // In the unit of the values; 0 if unknown.
};

bool is_heap_type(const profile::ValueType& type);

// The mean cost of one call of each task: bytes for mem, wall time for wall, and otherwise CPU time.
Estimates task_costs(const run::Run& run, run::Mode mode);

}  // namespace pprofkit::check
