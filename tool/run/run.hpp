#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/memory.hpp"
#include "run/modes.hpp"
#include "run/time_split.hpp"

// What run.json holds: everything about a recording that is not a profile or a trace. Its members carry the
// names used here. Times are nanoseconds.
namespace pprofkit::run {

inline constexpr int format_version = 1;

struct Totals {
  std::int64_t process_cpu_ns = 0;  // The kernel's count, for the whole life of every recorded process.
  std::int64_t cpu_ns = 0;          // In the profile.
  std::int64_t cpu_samples = 0;
  std::int64_t fast_samples = 0;  // Those of them that were taken between the kernel's ticks.
  std::int64_t recorder_cpu_ns = 0;
  std::int64_t wall_ns = 0;  // Summed over threads.
  std::int64_t allocated_bytes = 0;
  std::int64_t allocated_bytes_error = 0;  // Each error is one standard error; 0 in exact mode.
  std::int64_t allocated_objects = 0;
  std::int64_t allocated_objects_error = 0;
  std::int64_t peak_bytes = 0;
  std::int64_t peak_bytes_error = 0;
  std::int64_t heap_samples = 0;
  std::int64_t lock_contentions = 0;
  std::int64_t lock_delay_ns = 0;
  std::int64_t slices = 0;
  std::int64_t threads = 0;

  // Those of a later run. The peak stays.
  Totals& operator+=(const Totals& more) {
    for (const auto sum :
         {&Totals::process_cpu_ns, &Totals::cpu_ns, &Totals::cpu_samples, &Totals::fast_samples,
          &Totals::recorder_cpu_ns, &Totals::wall_ns, &Totals::allocated_bytes, &Totals::allocated_objects,
          &Totals::heap_samples, &Totals::lock_contentions, &Totals::lock_delay_ns, &Totals::slices,
          &Totals::threads}) {
      this->*sum += more.*sum;
    }
    for (const auto error : {&Totals::allocated_bytes_error, &Totals::allocated_objects_error}) {
      this->*error = std::llround(std::hypot(this->*error, more.*error));
    }
    return *this;
  }
};

// One of several runs of a program that are added up in one folder.
struct Repetition {
  std::int64_t duration_ns = 0;
  std::int64_t process_cpu_ns = 0;
  std::int64_t cpu_ns = 0;
  std::int64_t cpu_samples = 0;
  std::int64_t wall_ns = 0;
  std::int64_t allocated_bytes = 0;
  std::int64_t allocated_objects = 0;
};

// What was added to the totals between two moments.
inline Repetition repetition_between(const Totals& start, const Totals& end, std::int64_t duration_ns) {
  return {duration_ns,
          end.process_cpu_ns - start.process_cpu_ns,
          end.cpu_ns - start.cpu_ns,
          end.cpu_samples - start.cpu_samples,
          end.wall_ns - start.wall_ns,
          end.allocated_bytes - start.allocated_bytes,
          end.allocated_objects - start.allocated_objects};
}

struct Process {
  std::int32_t pid = 0;
  std::int32_t parent_pid = 0;
  std::string executable;
};

struct Bucket {
  std::int64_t upper = 0;  // Holds the values above the previous bucket's upper bound, up to this one.
  std::int64_t count = 0;
};

struct Distribution {
  std::int64_t total = 0;
  std::int64_t p50 = 0;
  std::int64_t p99 = 0;
  std::int64_t max = 0;
  double standard_deviation = 0;
  std::vector<Bucket> histogram;
};

struct TaskInstance {
  std::uint64_t id = 0;       // As in the trace.
  std::int64_t start_ns = 0;  // On the trace's clock.
  std::int64_t wall_ns = 0;
  std::int64_t cpu_ns = 0;
  std::int64_t allocated_bytes = 0;
  std::int32_t pid = 0;
  std::map<std::string, std::string> labels;
  // These take wall, lock or trace mode.
  std::optional<TimeSplit> time;
  std::optional<LockWait> lock_wait;       // Behind the holder that it waited for longest.
  std::optional<std::string> explanation;  // Only for the slowest.
};

struct Task {
  std::string name;
  std::int64_t count = 0;
  Distribution cpu_ns;
  Distribution wall_ns;
  Distribution allocated_bytes;
  std::vector<TaskInstance> slowest;  // By wall time, slowest first.
  std::vector<TaskInstance> sampled;  // A uniform sample of a few hundred at most, to plot.
  std::optional<TimeSplit> time;      // Of all its calls.
  // Only for a benchmark of Google Benchmark, where it equals the count. Its bytes are not known.
  std::optional<std::int64_t> iterations;
};

struct State {
  std::string key;
  std::string value;
  std::int64_t entries = 0;
  std::int64_t cpu_ns = 0;
  std::int64_t wall_ns = 0;
  std::int64_t allocated_bytes = 0;
  std::int64_t page_faults = 0;
  std::int64_t context_switches = 0;
  // Left out where the machine has no such counter.
  std::optional<std::int64_t> cycles;
  std::optional<std::int64_t> instructions;
  std::optional<std::int64_t> cache_misses;
};

// An OpenMP parallel region, summed over its runs. But for wall_ns, the times are CPU time.
struct OpenMpRegion {
  std::string name;  // Of the function that the compiler made of its body.
  std::string file;
  std::int32_t line = 0;
  std::int64_t count = 0;
  std::int64_t threads = 0;  // In its largest team.
  std::int64_t wall_ns = 0;
  std::int64_t work_ns = 0;
  std::int64_t busiest_ns = 0;    // The work of each run's busiest thread.
  std::int64_t imbalance_ns = 0;  // By how much that exceeded its team's mean.
  std::int64_t spin_ns = 0;       // At its barriers, and after it until the next region. No task is charged.
};

struct Probe {
  std::string kind;  // scope, label, task, during or region
  std::string name;
  std::string key;
  std::string file;
  std::int32_t line = 0;
  std::int64_t hits = 0;
  // In trace mode, hits = slices + dropped for scopes and regions.
  std::int64_t slices = 0;
  std::int64_t dropped = 0;
  bool throttled = false;  // It proved hot and tiny, so its later slices were dropped on purpose.
};

struct SkippedFunction {
  std::string name;
  std::string file;
  std::int32_t line = 0;
  std::string reason;
};

// Something that the recording could not see. run/fact_kinds.hpp lists the keys.
struct Fact {
  std::string key;
  std::int64_t count = 0;
  std::string detail;
  // "total": the figures are too low or missing. "shares": their totals are right, but not what they are
  // charged to. "detail": only names or labels suffer.
  std::string harm;
  std::vector<std::string>
      affects;  // Modes, "resident", "leaks", "tasks", "states", "openmp", "probes" or "all".
  std::string text;
};

struct Run {
  std::string pprofkit_version;
  std::vector<std::string> command;
  std::string working_directory;
  std::string workload;
  std::vector<std::string> source_roots;   // Where the page may read source files.
  std::vector<std::string> project_roots;  // The same, if they were named rather than guessed.
  std::vector<Mode> modes;
  std::string engine = "pprofkit";  // Or "gperftools"; "perf_events" or "ptrace" for an attached process.
  std::int32_t frequency_hz = 0;
  std::int64_t start_unix_ns = 0;
  std::int64_t start_ns = 0;  // The same moment on the trace's clock.
  std::int64_t duration_ns = 0;
  // Of the first process. Both are absent if it was still running, or was not the recorder's child.
  std::optional<std::int32_t> exit_code;
  std::optional<std::int32_t> exit_signal;
  Totals totals;
  std::vector<Repetition> runs;  // Empty unless the program ran more than once.
  std::vector<Process> processes;
  std::optional<Memory> memory;
  std::vector<Task> tasks;
  std::vector<State> states;
  std::vector<OpenMpRegion> openmp_regions;
  std::vector<Probe> probes;
  std::vector<SkippedFunction> skipped;
  std::optional<std::string>
      comparison;  // What `pprofkit compare` found between these runs and those in previous/.
  std::vector<Fact> facts;
  // In a file these two repeat the facts, for older readers.
  std::map<std::string, std::int64_t> drops;
  std::vector<std::string> warnings;
};

std::string to_json(const Run& run);
Run read_run(const std::filesystem::path& file);
void write_run(const Run& run, const std::filesystem::path& file);

}  // namespace pprofkit::run
