#pragma once

#include <unordered_map>
#include <vector>

#include "record/place_table.hpp"
#include "run/run.hpp"

namespace pprofkit::record {

struct Amount {
  double objects = 0;
  double bytes = 0;

  void add(Amount more, int sign = 1) {
    objects += sign * more.objects;
    bytes += sign * more.bytes;
  }
};

// Weighted counts of values, by the next power of two.
class Spreads {
 public:
  void add(std::uint64_t value, double weight);
  std::vector<run::Spread> buckets() const;

 private:
  std::vector<std::pair<int, double>> counts_;
};

// What one stack did, under all labels.
struct StackAccount {
  Amount allocated;
  double temporary_objects = 0;
  double resized_objects = 0;
  Spreads sizes;
  Spreads lifetimes_ns;

  double live_bytes = 0;
  double live_variance = 0;
  double changes_variance = 0;  // Of every allocation and release so far.
};

struct HeapAccount {
  Place place;
  StackAccount* stack = nullptr;
  Amount allocated;
  Amount in_use;
  double temporary_objects = 0;
  double live_bytes = 0;  // Unlike in_use, without the blocks of processes that have ended.
  // live_bytes at the peak of that number. If there has been a later peak, it has not changed since.
  double bytes_at_peak = 0;
  std::uint64_t peak_number = 0;
};

// A recorded allocation that has not been freed.
struct Block {
  enum class Standing : std::uint8_t {
    counted,
    inherited,   // From the parent of a fork, whose account it is in.
    early,       // Allocated before the recording began.
    unrecorded,  // Known only because it may point to others.
    absorbed,    // A pool's blocks stand for it.
  };

  std::uint64_t size = 0;
  std::uint64_t born_ticks = 0;
  std::int64_t born_ns = 0;
  HeapAccount* account = nullptr;
  double weight = 1;  // How many blocks it stands for.
  Standing standing = Standing::counted;
  std::uint32_t spare_bytes = 0;  // After its end, if the program has learnt that it may use them.

  bool is_counted() const { return standing == Standing::counted; }
  Amount amount() const { return {weight, weight * static_cast<double>(size)}; }
  double variance() const { return amount().bytes * static_cast<double>(size) * (weight - 1); }
};

// Estimates of the heap, by place and by stack.
class HeapAccounts {
 public:
  HeapAccount& of(Place place);

  void allocate(const Block& block, bool is_resize);
  void release(const Block& block, std::int64_t time, bool is_temporary);
  // As if it had never been allocated.
  void cancel(const Block& block);
  // Its process has ended. It still shows as in use, but adds to no later peak.
  void abandon(const Block& block);

  // A pool has taken these bytes from a backing block, or given them back.
  void lend(HeapAccount& backing, double bytes);
  void take_back(HeapAccount& backing, double bytes);

  double live_bytes() const { return live_bytes_; }
  double at_peak(const HeapAccount& account) const;
  const std::unordered_map<Place, HeapAccount, Place::Hash>& places() const { return places_; }
  const std::unordered_map<StackId, StackAccount>& stacks() const { return stacks_; }
  void add_totals(run::Totals& totals) const;

 private:
  void change_live(HeapAccount& account, double bytes, double variance);

  std::unordered_map<Place, HeapAccount, Place::Hash> places_;
  std::unordered_map<StackId, StackAccount> stacks_;
  double live_bytes_ = 0;
  double peak_bytes_ = 0;
  std::uint64_t peak_number_ = 0;
  Amount variance_;  // Of all that was allocated.
  double live_variance_ = 0;
  double peak_variance_ = 0;
};

// Rounded, and never below 0.
std::int64_t whole(double value);

}  // namespace pprofkit::record
