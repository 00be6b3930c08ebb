#pragma once

#include <string>
#include <vector>

#include "record/arena/module_map.hpp"
#include "record/catalog.hpp"
#include "record/collect/heap_totals.hpp"
#include "record/collect/site_table.hpp"
#include "record/collect/task_table.hpp"
#include "record/collect/time_totals.hpp"
#include "record/collect/trace_output.hpp"
#include "record/options.hpp"
#include "record/tick_clock.hpp"

namespace pprofkit::record {

// Everything that has been read from the arena so far. The readers of processes and threads add to it.
struct Tally {
  Tally(shared::Arena& shared_arena, const TickClock& tick_clock, const Options& options,
        const std::filesystem::path& folder)
      : arena(shared_arena),
        settings(shared_arena.settings),
        clock(tick_clock),
        records_wall(options.has(run::Mode::wall)),
        slow_task_ns(options.slow_task ? options.slow_task->count() : INT64_MAX),
        stuck_task_ns(
            std::max(slow_task_ns, options.flight_recorder ? options.flight_recorder->count() / 2 : 0)),
        trace(options, folder, catalog) {}

  void warn(const std::string& message) {
    if (std::ranges::find(warnings, message) == warnings.end()) {
      warnings.push_back(message);
    }
  }

  shared::Arena& arena;
  const shared::Settings settings;
  TickClock clock;
  const bool records_wall;
  const std::int64_t slow_task_ns;
  // A slow task's end is waited for only while the flight recorder surely has its beginning.
  const std::int64_t stuck_task_ns;

  Catalog catalog;
  const StringId thread_key = catalog.add_text("thread");
  const StringId pid_key = catalog.add_text("pid");
  ModuleMap modules{arena, catalog};
  TimeTotals cpu;
  TimeTotals wall;
  HeapTotals heap;
  TaskTable tasks{catalog};
  SiteTable sites;
  TraceOutput trace;

  std::vector<run::Process> processes;
  std::int64_t process_cpu_ns = 0;  // Of those that have ended.
  std::int64_t thread_count = 0;
  std::int64_t log_bytes = 0;
  std::int64_t logs_merged = 0;
  bool saw_slow_task = false;
  std::optional<std::string> crashed_process;
  std::vector<std::string> warnings;
};

}  // namespace pprofkit::record
