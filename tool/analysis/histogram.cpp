#include "analysis/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace pprofkit::analysis {
namespace {

constexpr int stored_bits = 8;
constexpr int published_bits = 3;

// A bucket holds the values that have the same leading bits.
std::int64_t bucket_width(std::int64_t value, int bits) {
  return std::int64_t{1} << std::max(
             static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value))) - bits, 0);
}

std::int64_t round_up(std::int64_t value, int bits) {
  return value | (bucket_width(value, bits) - 1);
}

void publish(std::vector<run::Bucket>& histogram, std::int64_t value, std::int64_t count) {
  const std::int64_t upper = round_up(value, published_bits);
  const std::int64_t below = upper - bucket_width(value, published_bits);
  const std::int64_t reached = histogram.empty() ? -1 : histogram.back().upper;
  // An empty bucket gives the next one its lower bound.
  if (reached < below) {
    histogram.push_back({below, 0});
  }
  if (reached < upper) {
    histogram.push_back({upper, 0});
  }
  histogram.back().count += count;
}

}  // namespace

void Histogram::add(std::int64_t value) {
  value = std::max<std::int64_t>(value, 0);
  Bucket& bucket = buckets_[round_up(value, stored_bits)];
  ++bucket.count;
  bucket.total += value;
  ++count_;
  total_ += value;
  max_ = std::max(max_, value);
  sum_of_squares_ += static_cast<double>(value) * static_cast<double>(value);
}

run::Distribution Histogram::distribution() const {
  run::Distribution result{.total = total_, .max = max_};
  std::int64_t seen = 0;
  for (const auto& [upper, bucket] : std::map(buckets_.begin(), buckets_.end())) {
    if (seen * 100 < count_ * 50) {
      result.p50 = bucket.total / bucket.count;
    }
    if (seen * 100 < count_ * 99) {
      result.p99 = bucket.total / bucket.count;
    }
    seen += bucket.count;
    publish(result.histogram, upper, bucket.count);
  }
  if (count_ > 1) {
    const auto count = static_cast<double>(count_);
    const double mean = static_cast<double>(total_) / count;
    result.standard_deviation = std::sqrt(std::max(sum_of_squares_ - count * mean * mean, 0.0) / (count - 1));
  }
  return result;
}

}  // namespace pprofkit::analysis
