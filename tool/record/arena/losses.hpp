#pragma once

#include "run/fact_kinds.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {

// `drop` is a shared::Drop, as the runtime counted it or sent it in a note.
inline void add_loss(run::Run& run, std::size_t drop, std::int64_t count, std::string_view detail = {}) {
  static constexpr run::FactKey keys[] = {
      "cpu_samples_postponed",  // In the order of shared::Drop.
      "stacks_shortened",         "heap_samples_dropped",      "tasks_dropped",
      "timeline_events_dropped",  "label_values_merged",       "state_values_merged",
      "labels_dropped",           "texts_shortened",           "probe_hits_dropped",
      "threads_not_sampled",      "processes_not_recorded",    "heap_not_seen",
      "plugin_heap_not_seen",     "address_space_limited",     "gperftools_in_use",
      "gperftools_calls_skipped", "gperftools_without_labels", "lock_waits_dropped",
      "task_pauses_dropped",      "context_misused",           "openmp_not_followed",
      "openmp_regions_dropped",   "mappings_dropped",          "leaks_under_sanitizer",
  };
  static_assert(std::size(keys) == static_cast<std::size_t>(shared::Drop::count));
  if (drop < std::size(keys)) {
    run::add_fact(run, keys[drop], count, std::string(detail));
  }
}

}  // namespace pprofkit::record
