#include "record/memory/heap_accounts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace pprofkit::record {

std::int64_t whole(double value) {
  return std::max<std::int64_t>(std::llround(value), 0);
}

void Spreads::add(std::uint64_t value, double weight) {
  const int exponent = std::min(static_cast<int>(std::bit_width(std::max<std::uint64_t>(value, 1) - 1)), 62);
  auto bucket = std::ranges::find(counts_, exponent, &std::pair<int, double>::first);
  if (bucket == counts_.end()) {
    bucket = counts_.emplace(bucket, exponent, 0);
  }
  bucket->second += weight;
}

std::vector<run::Spread> Spreads::buckets() const {
  std::vector<run::Spread> buckets;
  for (const auto& [exponent, count] : counts_) {
    if (whole(count) > 0) {
      buckets.push_back({std::int64_t{1} << exponent, whole(count)});
    }
  }
  std::ranges::sort(buckets, {}, &run::Spread::upper);
  return buckets;
}

HeapAccount& HeapAccounts::of(Place place) {
  HeapAccount& account = places_[place];
  if (account.stack == nullptr) {
    account = {.place = place, .stack = &stacks_[place.stack]};
  }
  return account;
}

void HeapAccounts::allocate(const Block& block, bool is_resize) {
  HeapAccount& account = *block.account;
  account.allocated.add(block.amount());
  account.in_use.add(block.amount());
  account.stack->allocated.add(block.amount());
  account.stack->resized_objects += is_resize ? block.weight : 0;
  account.stack->sizes.add(block.size, block.weight);
  variance_.add({block.weight * (block.weight - 1), block.variance()});
  change_live(account, block.amount().bytes, block.variance());
}

void HeapAccounts::release(const Block& block, std::int64_t time, bool is_temporary) {
  HeapAccount& account = *block.account;
  account.in_use.add(block.amount(), -1);
  if (is_temporary) {
    account.temporary_objects += block.weight;
    account.stack->temporary_objects += block.weight;
  }
  account.stack->lifetimes_ns.add(std::max<std::int64_t>(time - block.born_ns, 0), block.weight);
  abandon(block);
}

void HeapAccounts::cancel(const Block& block) {
  HeapAccount& account = *block.account;
  account.allocated.add(block.amount(), -1);
  account.in_use.add(block.amount(), -1);
  account.stack->allocated.add(block.amount(), -1);
  account.stack->sizes.add(block.size, -block.weight);
  variance_.add({block.weight * (block.weight - 1), block.variance()}, -1);
  abandon(block);
}

void HeapAccounts::abandon(const Block& block) {
  change_live(*block.account, -block.amount().bytes, -block.variance());
}

void HeapAccounts::lend(HeapAccount& backing, double bytes) {
  backing.allocated.bytes -= std::min(bytes, backing.allocated.bytes);
  take_back(backing, -bytes);
}

void HeapAccounts::take_back(HeapAccount& backing, double bytes) {
  backing.in_use.bytes += bytes;
  change_live(backing, bytes, 0);
}

double HeapAccounts::at_peak(const HeapAccount& account) const {
  return account.peak_number == peak_number_ ? account.bytes_at_peak : account.live_bytes;
}

void HeapAccounts::change_live(HeapAccount& account, double bytes, double variance) {
  account.bytes_at_peak = at_peak(account);
  account.peak_number = peak_number_;
  account.live_bytes += bytes;
  account.stack->live_bytes += bytes;
  account.stack->live_variance += variance;
  account.stack->changes_variance += std::abs(variance);
  live_bytes_ += bytes;
  live_variance_ += variance;
  if (live_bytes_ > peak_bytes_) {
    peak_bytes_ = live_bytes_;
    peak_variance_ = live_variance_;
    ++peak_number_;
  }
}

void HeapAccounts::add_totals(run::Totals& totals) const {
  for (const auto& [place, account] : places_) {
    totals.allocated_objects += whole(account.allocated.objects);
    totals.allocated_bytes += whole(account.allocated.bytes);
    totals.peak_bytes += whole(at_peak(account));
  }
  const auto error = [](double variance) { return whole(std::sqrt(std::max(variance, 0.0))); };
  totals.allocated_bytes_error = error(variance_.bytes);
  totals.allocated_objects_error = error(variance_.objects);
  totals.peak_bytes_error = error(peak_variance_);
}

}  // namespace pprofkit::record
