#pragma once

#include <vector>

#include "record/collect/time_totals.hpp"

namespace pprofkit::record {

// Evens out the CPU time of a thread's samples that came after a sleep.
//
// Such a sample's time is the tail of one burst and the start of the next, so it is the smaller, the earlier
// in the burst the sample fell. Charging each its own time would slight whatever a burst does first. The tick
// falls anywhere with equal chance, so a few of them share their sum equally, which keeps the total exact.
class WakingSamples {
 public:
  static constexpr std::size_t batch_size = 16;

  // Returns whether it is time to settle.
  bool add(Place place, std::int64_t cpu_ns) {
    places_.push_back(place);
    cpu_ns_ += cpu_ns;
    return places_.size() == batch_size;
  }

  // Calls charge(place, spent) for each.
  template <class Charge>
  void settle(Charge charge) {
    for (; !places_.empty(); places_.pop_back()) {
      const std::int64_t share = cpu_ns_ / static_cast<std::int64_t>(places_.size());
      charge(places_.back(), TimeSpent{1, share});
      cpu_ns_ -= share;
    }
  }

 private:
  std::vector<Place> places_;
  std::int64_t cpu_ns_ = 0;
};

}  // namespace pprofkit::record
