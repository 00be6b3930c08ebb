#pragma once

#include "shared/arena.hpp"

// How often threads are sampled between the kernel's ticks. A sample can cost 40 us on a virtual machine, so
// by default the rate starts high and falls, with one budget for all the threads and processes of a run.
namespace pprofkit::runtime {

// Starting a fast timer costs about as much as the samples of this much CPU time.
inline constexpr std::int64_t fast_timer_cost_ns = 1'000'000;

inline void spend_fast_budget(shared::Arena& arena, std::int64_t cpu_ns) {
  arena.fast_sampled_ns.fetch_add(cpu_ns, std::memory_order_relaxed);
}

// 0 for none.
inline std::int64_t wanted_fast_period(const shared::Arena& arena) {
  if (arena.settings.fast_period_ns != shared::falling_fast_period) {
    return arena.settings.fast_period_ns;
  }
  struct Step {
    std::int64_t until_ns;
    std::int64_t period_ns;
  };
  // 900 samples in all. The periods are not round, so that they keep no step with the tick or the program.
  constexpr Step steps[] = {{150'000'000, 247'000}, {300'000'000, 991'000}, {600'000'000, 1'973'000}};
  for (const Step step : steps) {
    if (arena.fast_sampled_ns.load(std::memory_order_relaxed) < step.until_ns) {
      return step.period_ns;
    }
  }
  return 0;
}

}  // namespace pprofkit::runtime
