#pragma once

#include <array>
#include <vector>

#include "record/collect/time_totals.hpp"
#include "run/run.hpp"

namespace pprofkit::record {

// Estimates of the heap, by place, from sampled allocations and their releases.
class HeapTotals {
 public:
  // What a sampled allocation stands for.
  struct Block {
    std::uint32_t row = 0;
    double objects = 0;
    double bytes = 0;
  };

  struct Row {
    Place place;
    // alloc_objects, alloc_space, inuse_objects, inuse_space, peak_space
    std::array<std::int64_t, 5> values{};
  };

  // `interval` is the mean number of bytes between samples, or 0 if every allocation is one.
  Block allocate(Place place, std::int64_t size, std::uint32_t interval);
  void release(const Block& block);
  // Its process has ended. It still shows as in use, which is what a leak is, but adds to no later peak.
  void abandon(const Block& block);

  std::vector<Row> rows() const;
  std::uint32_t last_interval() const { return last_interval_; }
  void fill(run::Totals& totals) const;

 private:
  struct Counts {
    Place place;
    double allocated_objects = 0;
    double allocated_bytes = 0;
    double in_use_objects = 0;
    double in_use_bytes = 0;
    double live_bytes = 0;
    // What live_bytes was at the peak of that number. If there has been a later peak, it has not changed
    // since.
    double bytes_at_peak = 0;
    std::uint64_t peak_number = 0;
  };

  void change_live(Counts& counts, double bytes);

  std::unordered_map<Place, std::uint32_t, Place::Hash> row_of_;
  std::vector<Counts> counts_;
  double live_bytes_ = 0;
  double peak_bytes_ = 0;
  std::uint64_t peak_number_ = 0;
  double variance_ = 0;
  std::int64_t samples_ = 0;
  std::uint32_t last_interval_ = 0;
};

}  // namespace pprofkit::record
