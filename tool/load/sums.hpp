#pragma once

#include <pprofkit/profile/merge.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pprofkit::load {

// A single profile passes through as it is: merging costs time, and renumbers what --raw shows.
class Sum {
 public:
  void add(profile::Profile profile);
  bool is_empty() const { return count_ == 0; }
  profile::Profile finish();

 private:
  profile::Profile first_;
  profile::Merger merger_;
  std::size_t count_ = 0;
};

// Adds the intervals of a continuous recording, oldest first, to a sum. What is in use and the peak describe
// a moment, so they come from the last interval and from the highest one.
class IntervalSum {
 public:
  explicit IntervalSum(Sum& sum) : sum_(sum) {}

  void add(profile::Profile profile);
  void finish();
  // Empty if each interval began where the one before it ended.
  std::string describe_gaps() const;

 private:
  Sum& sum_;
  std::optional<profile::Profile> last_;
  std::optional<profile::Profile> highest_;
  std::int64_t highest_peak_ = 0;
  std::optional<std::int64_t> covered_until_;
  std::vector<std::pair<std::int64_t, std::int64_t>> gaps_;
};

}  // namespace pprofkit::load
