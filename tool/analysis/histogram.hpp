#pragma once

#include <unordered_map>

#include "run/run.hpp"

namespace pprofkit::analysis {

// Any number of values in bounded memory. The total and the maximum are exact, and percentiles are within 1%.
class Histogram {
 public:
  void add(std::int64_t value);
  run::Distribution distribution() const;

 private:
  struct Bucket {
    std::int64_t count = 0;
    std::int64_t total = 0;
  };

  std::unordered_map<std::int64_t, Bucket> buckets_;  // By upper bound.
  std::int64_t count_ = 0;
  std::int64_t total_ = 0;
  std::int64_t max_ = 0;
  double sum_of_squares_ = 0;
};

}  // namespace pprofkit::analysis
