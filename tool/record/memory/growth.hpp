#pragma once

#include "record/memory/heap_accounts.hpp"
#include "record/memory/resident_watch.hpp"
#include "record/memory/thinned_series.hpp"

namespace pprofkit::record {

struct GrowingStack {
  StackId stack;
  double live_bytes;
  double bytes_a_second;
  bool is_only_resident = false;  // Its blocks do not grow: it maps memory, or touches what it has allocated.
};

// Follows the live bytes of each stack through a run, to tell a leak from a cache that has filled.
class GrowthWatch {
 public:
  void look(const HeapAccounts& accounts, std::int64_t time_ns);

  // Those that grew in each of the last three quarters of the run, by more than chance, and are not slowing
  // down. Resident pages also show mappings, and the steady filling of a vector whose capacity doubles.
  std::vector<GrowingStack> growing(std::span<const Census> moments) const;

 private:
  struct Level {
    double bytes = 0;
    double variance = 0;
    double changes_variance = 0;
  };

  struct Levels {
    std::int64_t time_ns = 0;
    double bytes = 0;
    std::unordered_map<StackId, Level> stacks;

    Level of(StackId stack) const;
  };

  static std::vector<GrowingStack> growing_in(std::span<const Levels> points);

  ThinnedSeries<Levels> series_;
};

}  // namespace pprofkit::record
