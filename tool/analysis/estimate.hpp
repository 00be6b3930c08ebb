#pragma once

#include <optional>
#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

// How far a sampled figure may be from the truth. docs/accuracy.md gives the method.
namespace pprofkit::analysis {

// The sum of some samples.
struct Estimate {
  double value = 0;
  double variance = 0;  // If each had been taken by chance alone, whatever the others did.
  double samples = 0;
  double kernel = 0;  // The part of the value that is known to have been spent in the kernel.

  Estimate& operator+=(const Estimate& more) {
    value += more.value;
    variance += more.variance;
    samples += more.samples;
    kernel += more.kernel;
    return *this;
  }
};

bool is_heap_type(const profile::ValueType& type);
// Whether the samples add up to the true total, as those of a clock do.
bool has_exact_total(const profile::ValueType& type);

// How one column of a profile was sampled.
class Sampling {
 public:
  // A wait for a lock may be known exactly and yet not come again: `foretells` allows for that chance too.
  Sampling(const profile::Profile& profile, std::size_t column, bool foretells = false);

  // False for a heap profile of every allocation.
  bool is_sampled() const { return !is_heap_ || period_ > 1; }

  Estimate of(const profile::Sample& sample) const;

 private:
  struct Marks {
    double interval = 0;
    bool in_kernel = false;
  };

  Estimate of_blocks(const profile::Sample& sample) const;
  Estimate of_waits(const profile::Sample& sample) const;

  std::size_t column_;
  bool is_heap_;
  bool is_of_locks_;
  bool foretells_;
  std::optional<std::size_t> count_column_;
  std::optional<std::size_t> bytes_column_;
  bool is_count_;
  double period_;             // In the unit of the values; 0 if unknown.
  std::vector<Marks> marks_;  // By label set.
};

// The standard error of a part of a total that is known exactly, as time is.
double error_within(const Estimate& part, const Estimate& whole);
// The variance of a part's share of a whole that is not 0, in the part's own unit.
double variance_of_share(const Estimate& part, const Estimate& whole);

// A figure to print, without the digits that its standard error makes meaningless.
struct Rounded {
  std::string value;
  std::string margin;  // Two standard errors. Empty if the figure is exact.
};

// As "52 ms" and "7 ms", or "1,200" and "300".
Rounded round_to_error(double value, double error, std::string_view unit);
// As "43%" and "6%".
Rounded round_share(double value, double error, double total);

}  // namespace pprofkit::analysis
