#pragma once

#include <functional>
#include <random>
#include <unordered_map>
#include <vector>

#include "record/catalog.hpp"
#include "run/run.hpp"

namespace pprofkit::record {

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

class TaskTable {
 public:
  explicit TaskTable(Catalog& catalog) : catalog_(catalog) {}

  // The instance comes without labels; they are fetched only if it is kept.
  void add(StringId name, const run::TaskInstance& instance, const std::function<trace::Labels()>& labels);

  std::vector<run::Task> tasks() const;
  std::int64_t merged_count() const { return merged_count_; }

 private:
  struct Entry {
    std::int64_t count = 0;
    Histogram cpu_ns;
    Histogram wall_ns;
    Histogram allocated_bytes;
    std::vector<run::TaskInstance> slowest;
    std::vector<run::TaskInstance> sampled;
  };

  Catalog& catalog_;
  std::unordered_map<StringId, Entry> entries_;
  std::int64_t merged_count_ = 0;
  std::mt19937_64 random_;
};

}  // namespace pprofkit::record
