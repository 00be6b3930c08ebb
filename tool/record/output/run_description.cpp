#include "record/output/run_description.hpp"

#include <array>

#include <fmt/core.h>

#include "base/environment.hpp"
#include "base/format.hpp"

namespace pprofkit::record {
namespace {

using run::Mode;

// The keys of run.json's `drops`, in the order of shared::Drop.
constexpr std::array<const char*, static_cast<std::size_t>(shared::Drop::count)> drop_names{
    "CPU samples merged into the next",
    "stacks shortened",
    "heap samples dropped",
    "tasks dropped",
    "timeline events dropped",
    "label values merged into (other)",
    "state values merged into (other)",
    "labels or states past a thread's limit",
    "texts shortened",
    "probe hits not counted",
    "threads not sampled",
    "processes not recorded"};

void add_drops(run::Run& run, const Tally& tally) {
  for (std::size_t drop = 0; drop < drop_names.size(); ++drop) {
    run.drops[drop_names[drop]] = tally.arena.drops[drop];
  }
  for (const run::Probe& probe : run.probes) {
    run.drops["slices dropped"] += probe.dropped;
  }
  run.drops["task names merged into (other)"] = tally.tasks.merged_count();
  run.drops["label sets merged into labels=(other)"] = tally.catalog.label_sets_merged();
  run.drops["log messages merged into (other)"] = tally.logs_merged;
  if (const auto& flight_recorder = tally.trace.flight_recorder()) {
    run.drops["flight recorder events forgotten early"] = flight_recorder->overflow_count();
  }
  std::erase_if(run.drops, [](const auto& drop) { return drop.second == 0; });
}

void add_warnings(run::Run& run, const Options& options, const Tally& tally) {
  const std::int64_t samples_due =
      run.totals.cpu_ns / std::max<std::int64_t>(tally.settings.cpu_period_ns, 1);
  const bool never_on =
      options.during && std::ranges::find(run.probes, "during", &run::Probe::kind) == run.probes.end();
  if (never_on) {
    run.warnings.emplace_back(
        "nothing was recorded, because the DURING function was never called. Check its name "
        "and the workload's arguments.");
  } else if (options.has(Mode::cpu) && (run.totals.cpu_samples == 0 || samples_due < 3)) {
    run.warnings.push_back(fmt::format(
        "{}: the program used {} of CPU while it was recorded, and a sample is taken every {}. Give it more "
        "work to do; if it mostly waits, try wall mode.",
        run.totals.cpu_samples == 0 ? "no samples" : "almost no samples",
        base::format_duration(run.totals.cpu_ns), base::format_duration(tally.settings.cpu_period_ns)));
  }
  if (options.has(Mode::cpu) && samples_due > 250 && run.totals.cpu_samples < samples_due / 2) {
    run.warnings.push_back(fmt::format(
        "only {} of about {} CPU samples were taken, so the total is right but the shares are rough. Threads "
        "were seldom running at the kernel's tick, as happens on an overloaded machine.",
        run.totals.cpu_samples, samples_due));
  }
  if (!never_on && options.has(Mode::mem) && run.totals.heap_samples == 0) {
    run.warnings.emplace_back(
        "no samples of the heap: the program allocated next to nothing through malloc or operator new. "
        "Memory from mmap, or from an allocator built into the program, is not seen. For a small program, "
        "try --heap-interval exact.");
  }
  if (tally.trace.file_is_full()) {
    run.warnings.push_back(
        fmt::format("the trace reached {} and ends there. Choose fewer functions, raise --max-trace-size, or "
                    "keep only the last seconds with --flight-recorder.",
                    base::format_bytes(options.max_trace_bytes)));
  }
}

}  // namespace

run::Run describe_run(const Options& options, const Tally& tally, const ArenaReader& reader, Span span,
                      std::int64_t start_ns) {
  std::error_code ignored;
  run::Run run{.pprofkit_version = std::string(base::version()),
               .command = options.command,
               .working_directory = std::filesystem::current_path(ignored),
               .workload = options.workload,
               .source_roots = options.source_roots,
               .modes = options.modes,
               .frequency_hz = options.frequency_hz,
               .start_unix_ns = span.start_unix_ns,
               .start_ns = start_ns,
               .duration_ns = span.duration_ns,
               .totals = {.process_cpu_ns = reader.process_cpu_ns(),
                          .cpu_ns = tally.cpu.sum().ns,
                          .cpu_samples = tally.cpu.sum().samples,
                          .recorder_cpu_ns = shared::read_clock(CLOCK_PROCESS_CPUTIME_ID),
                          .wall_ns = tally.wall.sum().ns,
                          .threads = tally.thread_count},
               .processes = tally.processes,
               .tasks = tally.tasks.tasks(),
               .warnings = tally.warnings};
  tally.heap.fill(run.totals);
  reader.sites().fill(run, tally.catalog, options.has(Mode::trace));
  add_drops(run, tally);
  add_warnings(run, options, tally);
  return run;
}

}  // namespace pprofkit::record
