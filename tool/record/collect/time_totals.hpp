#pragma once

#include <memory>
#include <unordered_map>

#include "record/collect/leaf_frames.hpp"
#include "record/collect/profile_maker.hpp"

namespace pprofkit::record {

struct TimeSpent {
  std::int64_t samples = 0;
  std::int64_t ns = 0;

  void operator+=(TimeSpent more) {
    samples += more.samples;
    ns += more.ns;
  }
};

using TimeByPlace = std::unordered_map<Place, TimeSpent, Place::Hash>;

// Samples and their time, for the whole recording and for each window that is open on it.
struct TimeTotals {
  run::Mode mode;
  std::int64_t period_ns = 0;
  TimeSpent sum{};
  TimeByPlace whole{};
  std::vector<std::weak_ptr<TimeByPlace>> windows{};

  void add(Place place, TimeSpent spent) {
    if (spent.ns <= 0) {
      return;
    }
    sum += spent;
    whole[place] += spent;
    std::erase_if(windows, [&](const std::weak_ptr<TimeByPlace>& window) {
      const std::shared_ptr<TimeByPlace> open = window.lock();
      if (open) {
        (*open)[place] += spent;
      }
      return !open;
    });
  }

  Draft draft(const TimeByPlace& totals) const {
    Draft draft;
    draft.profile.sample_types = run::sample_types_of(mode);
    draft.profile.period_type = draft.profile.sample_types.back();
    draft.profile.period = period_ns;
    if (mode == run::Mode::lock) {
      draft.profile.period_type = draft.profile.sample_types.front();
      draft.profile.period = 1;
      draft.polish = remove_locking_frames;
    }
    for (const auto& [place, spent] : totals) {
      draft.add(place, {spent.samples, spent.ns});
    }
    return draft;
  }
};

}  // namespace pprofkit::record
