#include "check/benchmarks.hpp"

#include <algorithm>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::check {
namespace {

bool lacks_iterations(const Measurement* run) {
  return run->iterations.empty();
}

bool does_fixed_work(const std::vector<Measurement*>& runs) {
  const auto known = std::ranges::find_if_not(runs, lacks_iterations);
  if (known == runs.end()) {
    return false;
  }
  const auto& iterations = (*known)->iterations;
  const bool names_say_so = std::ranges::all_of(
      iterations, [](const auto& entry) { return entry.first.find("/iterations:") != std::string::npos; });
  return std::ranges::all_of(runs, [&](const Measurement* run) {
    return run->iterations == iterations || (lacks_iterations(run) && names_say_so);
  });
}

}  // namespace

bool reduce_to_iterations(std::vector<Measurement>& before, std::vector<Measurement>& after) {
  std::vector<Measurement*> runs;
  for (std::vector<Measurement>* side : {&before, &after}) {
    for (Measurement& run : *side) {
      runs.push_back(&run);
    }
  }
  if (std::ranges::none_of(runs, &Measurement::runs_benchmarks) || does_fixed_work(runs)) {
    return false;
  }
  const std::string problem =
      "there is no verdict: these runs are of Google Benchmark, which runs for a fixed time however slow the "
      "code is, ";
  if (std::ranges::any_of(runs, lacks_iterations)) {
    throw Error(
        problem +
        "and some do not say how many iterations they made. Record them again with pprofkit record, and "
        "give the run folders.");
  }
  if (!std::ranges::all_of(runs,
                           [](const Measurement* run) { return run->groups.contains(iteration_group); })) {
    throw Error(
        problem +
        "and it reports only the whole time of an iteration. To judge memory, or to use filters, fix the "
        "count with Iterations(N) or --benchmark_min_time=Nx.");
  }
  for (Measurement* run : runs) {
    Measurement reduced{.type = {run->type.type, "nanoseconds"},
                        .is_sampled = false,
                        .groups = {{iteration_group, std::move(run->groups[iteration_group])}},
                        .losses = std::move(run->losses),
                        .failure = std::move(run->failure)};
    for (const auto& [name, cost] : reduced.groups[iteration_group]) {
      const auto has_it = [&, &wanted = name](const Measurement* other) {
        return other->iterations.contains(wanted);
      };
      reduced.total += std::ranges::all_of(runs, has_it) ? cost : Estimate();
    }
    reduced.iterations = std::move(run->iterations);
    *run = std::move(reduced);
  }
  if (runs[0]->total.value == 0) {
    throw Error(
        "there is no verdict: the old and the new runs have no benchmark in common. Record both with the "
        "same ones.");
  }
  return true;
}

}  // namespace pprofkit::check
