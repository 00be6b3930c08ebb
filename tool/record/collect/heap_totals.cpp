#include "record/collect/heap_totals.hpp"

#include <algorithm>
#include <cmath>

namespace pprofkit::record {

HeapTotals::Block HeapTotals::allocate(Place place, std::int64_t size, std::uint32_t interval) {
  const auto bytes = static_cast<double>(size);
  const double chance = interval == 0 ? 1 : -std::expm1(-std::max(bytes, 1.0) / interval);
  const auto [entry, is_new] = row_of_.try_emplace(place, static_cast<std::uint32_t>(counts_.size()));
  if (is_new) {
    counts_.push_back({.place = place});
  }
  const Block block{entry->second, 1 / chance, bytes / chance};
  Counts& counts = counts_[block.row];
  counts.allocated_objects += block.objects;
  counts.allocated_bytes += block.bytes;
  counts.in_use_objects += block.objects;
  counts.in_use_bytes += block.bytes;
  change_live(counts, block.bytes);
  if (live_bytes_ > peak_bytes_) {
    peak_bytes_ = live_bytes_;
    ++peak_number_;
  }
  variance_ += block.bytes * block.bytes * (1 - chance);
  ++samples_;
  last_interval_ = interval;
  return block;
}

void HeapTotals::release(const Block& block) {
  counts_[block.row].in_use_objects -= block.objects;
  counts_[block.row].in_use_bytes -= block.bytes;
  abandon(block);
}

void HeapTotals::abandon(const Block& block) {
  change_live(counts_[block.row], -block.bytes);
}

void HeapTotals::change_live(Counts& counts, double bytes) {
  if (counts.peak_number != peak_number_) {
    counts.bytes_at_peak = counts.live_bytes;
    counts.peak_number = peak_number_;
  }
  counts.live_bytes += bytes;
  live_bytes_ += bytes;
}

std::vector<HeapTotals::Row> HeapTotals::rows() const {
  const auto whole = [](double value) { return std::max<std::int64_t>(std::llround(value), 0); };
  std::vector<Row> rows;
  rows.reserve(counts_.size());
  for (const Counts& counts : counts_) {
    const double at_peak = counts.peak_number == peak_number_ ? counts.bytes_at_peak : counts.live_bytes;
    rows.push_back({counts.place,
                    {whole(counts.allocated_objects), whole(counts.allocated_bytes),
                     whole(counts.in_use_objects), whole(counts.in_use_bytes), whole(at_peak)}});
  }
  return rows;
}

void HeapTotals::fill(run::Totals& totals) const {
  for (const Row& row : rows()) {
    totals.allocated_objects += row.values[0];
    totals.allocated_bytes += row.values[1];
    totals.peak_bytes += row.values[4];
  }
  totals.allocated_bytes_error = std::llround(std::sqrt(variance_));
  totals.heap_samples = samples_;
}

}  // namespace pprofkit::record
