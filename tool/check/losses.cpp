#include "check/losses.hpp"

#include <algorithm>
#include <cmath>

#include <pprofkit/profile/text.hpp>

#include "run/fact_kinds.hpp"

namespace pprofkit::check {
namespace {

bool is_among(const run::Fact& fact, std::initializer_list<run::FactKey> keys) {
  return std::ranges::any_of(keys, [&](run::FactKey key) { return key.kind->key == fact.key; });
}

// What the fact's count is a part of; 0 if it is of nothing that was counted.
std::int64_t whole_for(const run::Fact& fact, const run::Run& run) {
  if (is_among(fact,
               {"cpu_missing", "program_not_recorded", "cpu_without_stacks", "gperftools_cpu_unseen"})) {
    return run.totals.cpu_ns;
  }
  if (is_among(fact, {"cpu_samples_postponed"})) {
    return run.totals.cpu_samples;
  }
  if (is_among(fact, {"heap_samples_dropped"})) {
    return run.totals.heap_samples;
  }
  if (is_among(fact, {"threads_not_sampled"})) {
    return run.totals.threads;
  }
  if (is_among(fact, {"gperftools_stacks_dropped"})) {
    return run.totals.allocated_bytes;
  }
  std::int64_t calls = 0;
  for (const run::Task& task : run.tasks) {
    calls += task.count;
  }
  return is_among(fact, {"tasks_dropped", "task_names_merged"}) ? calls : 0;
}

}  // namespace

std::vector<Loss> losses_of(const run::Run& run, std::string_view figure, const std::string& source) {
  std::vector<Loss> losses;
  for (const run::Fact& fact : run.facts) {
    // A cut stack keeps its leaf, few samples widen the noise, and a program may truly allocate nothing.
    const bool is_harmless =
        fact.harm == "detail" ||
        is_among(fact, {"stacks_shortened", "stacks_merged", "names_missing", "too_few_cpu_samples",
                        "cpu_samples_missed", "no_heap_samples", "task_percentiles_merged"});
    if (is_harmless || !run::affects(fact, figure)) {
      continue;
    }
    // The kernel has counted that time all the same.
    const bool is_counted =
        figure == run::mode_name(run::Mode::cpu) &&
        is_among(fact, {"program_not_recorded", "threads_not_sampled", "gperftools_cpu_unseen"});
    const std::int64_t whole = whole_for(fact, run);
    losses.push_back({source + ": " + printable(fact.text),
                      whole > 0 && fact.count > 0
                          ? static_cast<double>(fact.count) / static_cast<double>(whole)
                          : HUGE_VAL,
                      fact.harm == "total" && !is_counted});
  }
  return losses;
}

}  // namespace pprofkit::check
