#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>

#include "record/catalog.hpp"

namespace pprofkit::record {

// What a profile adds up by.
struct Place {
  StackId stack = 0;
  LabelSetId labels = 0;

  bool operator==(const Place&) const = default;

  struct Hash {
    std::size_t operator()(Place place) const { return std::uint64_t{place.stack} << 32 | place.labels; }
  };
};

struct TimeSpent {
  std::int64_t samples = 0;
  std::int64_t ns = 0;
};

using TimeByPlace = std::unordered_map<Place, TimeSpent, Place::Hash>;

// CPU or wall time, for the whole recording and for each window that is open on it.
class TimeTotals {
 public:
  using Window = std::list<TimeByPlace>::iterator;

  void add(Place place, TimeSpent spent) {
    if (spent.ns <= 0) {
      return;
    }
    add_to(sum_, spent);
    add_to(whole_[place], spent);
    for (TimeByPlace& window : windows_) {
      add_to(window[place], spent);
    }
  }

  TimeSpent sum() const { return sum_; }
  const TimeByPlace& whole() const { return whole_; }

  Window open_window() { return windows_.emplace(windows_.end()); }
  void close_window(Window window) { windows_.erase(window); }

 private:
  static void add_to(TimeSpent& total, TimeSpent spent) {
    total.samples += spent.samples;
    total.ns += spent.ns;
  }

  TimeSpent sum_;
  TimeByPlace whole_;
  std::list<TimeByPlace> windows_;
};

}  // namespace pprofkit::record
