#include "record/collect/task_table.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace pprofkit::record {
namespace {

constexpr int stored_bits = 8;
constexpr int published_bits = 3;
constexpr std::size_t max_names = 1024;
constexpr std::size_t slowest_kept = 10;
constexpr std::size_t sampled_kept = 200;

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

void TaskTable::add(StringId name, const run::TaskInstance& instance,
                    const std::function<trace::Labels()>& labels) {
  if (entries_.size() >= max_names && !entries_.contains(name)) {
    name = catalog_.add_text("(other)");
    ++merged_count_;
  }
  Entry& entry = entries_[name];
  ++entry.count;
  entry.cpu_ns.add(instance.cpu_ns);
  entry.wall_ns.add(instance.wall_ns);
  entry.allocated_bytes.add(instance.allocated_bytes);

  const auto labelled = [&] {
    run::TaskInstance kept = instance;
    for (auto& [key, value] : labels()) {
      kept.labels.emplace(std::move(key), std::move(value));
    }
    return kept;
  };
  if (entry.slowest.size() < slowest_kept || instance.wall_ns > entry.slowest.back().wall_ns) {
    const auto place = std::ranges::upper_bound(entry.slowest, instance.wall_ns, std::greater(),
                                                &run::TaskInstance::wall_ns);
    entry.slowest.insert(place, labelled());
    entry.slowest.resize(std::min(entry.slowest.size(), slowest_kept));
  }
  if (entry.sampled.size() < sampled_kept) {
    entry.sampled.push_back(labelled());
  } else if (const std::uint64_t place = random_() % entry.count; place < sampled_kept) {
    entry.sampled[place] = labelled();
  }
}

std::vector<run::Task> TaskTable::tasks() const {
  std::vector<run::Task> tasks;
  tasks.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    tasks.push_back({catalog_.text(name), entry.count, entry.cpu_ns.distribution(),
                     entry.wall_ns.distribution(), entry.allocated_bytes.distribution(), entry.slowest,
                     entry.sampled});
  }
  std::ranges::sort(tasks, std::greater(), [](const run::Task& task) { return task.cpu_ns.total; });
  return tasks;
}

}  // namespace pprofkit::record
