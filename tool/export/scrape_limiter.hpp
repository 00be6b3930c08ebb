#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <unordered_set>

#include <pprofkit/profile/profile.hpp>

#include "export/push/label_limiter.hpp"
#include "run/modes.hpp"

namespace pprofkit::exports {

// Fits profiles into one request of Pyroscope's by merging their cheapest samples into coarser ones. A sample
// that it has seen goes the same way in every later profile, because a scraper subtracts successive answers
// stack by stack, and a count that moved would be counted twice. Totals do not change.
class SampleLimiter {
 public:
  // Returns whether any stack lost its callers.
  bool apply(profile::Profile& profile);

 private:
  class Pass;

  // Of samples, and of the locations, functions and strings that they use.
  std::unordered_set<std::uint64_t> admitted_;
  std::size_t samples_ = 0;
  std::size_t bytes_ = 0;
  std::size_t first_open_tier_ = 0;
};

// Keeps a recording's answers to scrapers within the limits that uploads keep. Any thread may call it.
class ScrapeLimiter {
 public:
  ScrapeLimiter(const PushOptions& options, Warn warn);

  // A cumulative profile counts from the start of the recording.
  void apply(profile::Profile& profile, run::Mode mode, bool is_cumulative);

 private:
  Warn warn_;
  std::mutex mutex_;
  LabelLimiter labels_;
  std::map<run::Mode, SampleLimiter> cumulative_;
};

}  // namespace pprofkit::exports
