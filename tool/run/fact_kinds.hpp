#pragma once

#include "run/facts.hpp"

// Everything that a recording may have been unable to see. A key never changes; docs/files.md lists them.
namespace pprofkit::run {

struct FactKind {
  std::string_view key;
  std::string_view harm;     // As in Fact.
  std::string_view affects;  // As in Fact, with spaces between.
  std::string_view text;  // May hold {count}, {duration} or {bytes}, which all show the count, and {detail}.
  // How a run.json without `facts` has it: as this key of `drops`, or as a warning that holds these words.
  std::string_view drop{};
  std::string_view warning{};
};

// clang-format off
inline constexpr FactKind fact_kinds[] = {
    {"incomplete", "total", "all",
     "this run is incomplete: it holds only its first {duration}. Its recorder was killed, or is still running."},
    {"never_on", "total", "all",
     "nothing was recorded, because the DURING function was never called. Check its name and the workload's "
     "arguments.", {}, "DURING function was never called"},
    {"processes_not_recorded", "total", "all",
     "processes not recorded: {count}. Too many ran at once, they were in another pid namespace, or they had "
     "too little address space (ulimit -v).",
     "processes not recorded"},
    {"threads_not_sampled", "total", "all",
     "threads not sampled: {count}. Too many ran at once, or their timers would have taken too much of the limit "
     "on pending signals (ulimit -i).", "threads not sampled"},
    {"program_not_recorded", "total", "all",
     "{duration} of the CPU of {detail} has no stacks: it may be a program that cannot be recorded: static, "
     "run as another user, or started without LD_PRELOAD and PPROFKIT_SESSION.", {}, "has no stacks: it may be"},
    {"cpu_missing", "total", "all",
     "{duration} of CPU is missing from the recording. It was spent on exiting, or in programs that cannot be "
     "recorded: static ones, and those run as another user or without LD_PRELOAD and PPROFKIT_SESSION.",
     {}, "of CPU is missing"},
    {"names_missing", "shares", "all", "{detail}", {}, "functions have no names"},
    {"stacks_merged", "shares", "all",
     "samples whose stacks were merged into [rare stacks]: {count}. There were too many different stacks to keep, "
     "so the callers of the rarest are missing. Record for a shorter time, or a smaller part with DURING."},
    {"address_space_limited", "detail", "all",
     "{detail} has a limit on its address space (ulimit -v), so the recording took less room for its records, and "
     "drops them sooner. Any that it dropped are counted."},

    {"cpu_without_stacks", "shares", "cpu wall",
     "{duration} of the CPU of {detail} has no stacks: it went on start-up, on threads not made by "
     "pthread_create, in handlers on an alternate stack, or on threads that took the sampling signal away by raw "
     "system calls.", {}, "has no stacks: it went on"},
    {"too_few_cpu_samples", "shares", "cpu",
     "{detail}: the program used only {duration} of CPU while it was recorded. Give it more work, or use --repeat if pprofkit starts it. If it mostly waits, wall mode shows where.", {}, "no samples: the program used"},
    {"cpu_samples_missed", "shares", "cpu",
     "only {count} of about {detail} CPU samples were taken, so the total is right but the shares are rough. "
     "Threads were seldom running at the kernel's tick, as happens on an overloaded machine.",
     {}, "CPU samples were taken"},
    {"cpu_samples_postponed", "shares", "cpu wall",
     "CPU samples merged into the next: {count}. The recorder fell behind, so their time is charged to later "
     "stacks.", "CPU samples merged into the next"},
    {"frequency_lowered", "detail", "cpu",
     "the frequency was lowered from {detail} to {count} Hz. Above the kernel's tick rate, and up to 10,000 Hz, it "
     "takes cpu mode, perf events (see pprofkit doctor), and a program that leaves the sampling signal alone. "
     "--repeat gives more samples anywhere.", {}, "frequency was lowered"},
    {"stacks_shortened", "shares", "cpu wall",
     "stacks shortened: {count}. Their outermost callers are missing.", "stacks shortened"},
    {"waits_not_readable", "shares", "wall",
     "the waiting threads of {detail} cannot be read, so their time has no stacks. The recorder needs the "
     "right to trace it: run both as one user, with kernel.yama.ptrace_scope at 0 or 1, and do not let the "
     "program change its user or clear PR_SET_DUMPABLE. In a container, add the capability SYS_PTRACE.",
     {}, "the waiting threads of"},

    {"attached_cpu_unseen", "shares", "cpu wall", "{duration} of CPU has no stacks, and shows as [not sampled]. {detail}"},
    {"brief_threads_biased", "shares", "cpu wall",
     "{duration} of CPU was used by threads that lived for only a few sampling periods. Each is sampled at the same "
     "points of its life, so the percentages may be far off, beyond their stated errors. Use --frequency 4000 or more."},
    {"kernel_time_without_stacks", "shares", "cpu wall",
     "{duration} of CPU was spent in the kernel, and shows as [kernel] without the code that led there. To see "
     "that code, run pprofkit with sudo, or allow it with: sudo sysctl kernel.perf_event_paranoid=1"},
    {"sampled_by_stops", "detail", "cpu wall",
     "perf events are refused, so running threads were stopped briefly for each sample. That costs them more "
     "time. pprofkit doctor says how to allow perf events."},
    {"stops_biased", "shares", "cpu wall",
     "about {duration} of CPU may be charged to the wrong functions, mostly to system calls. Stops land in those too "
     "often if they are frequent, or if no processor is free. Perf events have no such bias (see pprofkit doctor)."},
    {"threads_not_stopped", "detail", "cpu wall",
     "threads that were left alone: {count}. They wait in writes or reads that a stop could cut short, so their "
     "CPU time shows as [not sampled]. Perf events would sample them (see pprofkit doctor)."},
    {"calls_cut_short", "detail", "cpu wall",
     "system calls that a stop may have cut short: {count}. Each returned a short count, as it would after Ctrl-Z, and its thread "
     "was left alone from then on. Perf events stop nothing (see pprofkit doctor)."},
    {"children_not_recorded", "detail", "cpu wall",
     "child processes not recorded: {count}. --pid records one process; give it a child's id to record that child."},

    {"heap_not_seen", "total", "mem trace",
     "{detail}: its malloc is built into the executable or comes from a library linked before libpprofkit.so, so "
     "no allocation can be seen. A built-in one is seen in the twin: use the CMake targets, or link through "
     "pprofkit-instrument, with the default engine. Link a shared one after libpprofkit.so.",
     {}, "no allocation can be seen"},
    {"plugin_heap_not_seen", "total", "mem trace leaks",
     "some of what the plugin {detail} allocates and frees is not seen, because RTLD_DEEPBIND or dlmopen keeps it "
     "apart from the program's malloc. To count all of it, load it with a plain dlopen."},
    {"no_heap_samples", "total", "mem",
     "no samples of the heap: the program allocated next to nothing through malloc, operator new or "
     "mmap. An allocator that is built into the program is not seen. For a small program, try "
     "--heap-interval exact.", {}, "no samples of the heap"},
    {"heap_samples_dropped", "total", "mem trace",
     "heap samples dropped: {count}. The heap's totals are too low, by more than their stated error. With "
     "--no-throttle the program waits for the recorder instead.", "heap samples dropped"},
    {"pool_blocks_not_freed", "total", "mem",
     "a pool hands out memory again without having freed its earlier blocks, so its bytes in use and at the peak "
     "are too high. Report each block as freed when the pool is emptied, or use --heap-interval exact."},
    {"mappings_dropped", "shares", "resident",
     "calls of mmap or munmap dropped: {count}. Some resident memory is charged to the wrong stack, or to none. "
     "With --no-throttle the program waits for the recorder instead."},
    {"resident_not_measured", "total", "resident",
     "resident memory was not measured, because the program was killed before the first measurement."},
    {"resident_not_readable", "total", "resident",
     "the resident memory of {detail} is missing, because its mappings in /proc cannot be read. Run it as the "
     "recorder's user, and do not let it change its user or clear PR_SET_DUMPABLE."},
    {"resident_peak_missed", "total", "resident",
     "the kernel counted a peak of {bytes} of resident memory, which did not last long enough to be measured. The "
     "resident figures are those of a lower moment; the heap's own peak is in mem.pprof, as peak_space."},
    {"leaks_not_checked", "total", "leaks", "leaks were not checked in {detail}."},
    {"suppression_unused", "detail", "leaks", "these suppressions matched no leak: {detail}."},
    {"leaks_under_sanitizer", "total", "leaks",
     "{detail} uses a sanitizer's allocator, in which --leaks cannot work. Use LeakSanitizer's own report, or a "
     "build without sanitizers."},

    {"lock_waits_dropped", "total", "lock",
     "waits for locks dropped: {count}. The recorder fell behind, so the time spent waiting is too low."},

    {"task_pauses_dropped", "detail", "tasks",
     "pauses of tasks dropped: {count}. The recorder fell behind, so the split of their wall time has too much as "
     "running or queued."},
    {"tasks_dropped", "total", "tasks",
     "tasks dropped: {count}. The counts and totals of tasks are too low.", "tasks dropped"},
    {"benchmarks_not_measured", "total", "tasks",
     "Google Benchmark gave no result for {detail}, so it is missing from the tasks."},
    {"task_names_merged", "shares", "tasks",
     "tasks counted under the name (other): {count}. Put what varies in a label, not in the name.",
     "task names merged into (other)"},
    {"context_misused", "shares", "tasks",
     "labels, tasks or scopes that ended out of order, or on another thread or fiber: {count}. Some work is "
     "charged to the wrong label or task. To hold one across a co_await, build the twin or use "
     "pprofkit::Coroutine; across a switch of fiber, use pprofkit::Fiber."},
    {"openmp_not_followed", "total", "tasks openmp",
     "some OpenMP work was not followed, so it is missing from its task and its region. Start the program with "
     "pprofkit record, or link libpprofkit.so before the OpenMP runtime; link each library that uses OpenMP with "
     "-fopenmp."},
    {"openmp_regions_dropped", "total", "openmp",
     "runs of OpenMP regions not counted: {count}. There were over 1,024 different regions."},
    {"tbb_not_followed", "detail", "tasks",
     "what TBB's threads did is in no task, unless the functions given to TBB were wrapped in pprofkit::bind."},
    {"thread_outlives_task", "detail", "tasks",
     "threads that long outlived the block of the task {detail}, in which they were started: {count}. They keep it "
     "open, and what they do is charged to it. If they serve other requests, start them under "
     "pprofkit::Adoption{{pprofkit::Context{{}}}}, and wrap each job in pprofkit::bind."},
    {"state_values_merged", "shares", "states",
     "state values merged into (other): {count}.", "state values merged into (other)"},
    {"probe_hits_dropped", "total", "probes", "probe hits not counted: {count}.", "probe hits not counted"},
    {"label_values_merged", "detail", "all",
     "label values merged into (other): {count}.", "label values merged into (other)"},
    {"label_sets_merged", "detail", "all",
     "samples whose labels were merged into (other): {count}.", "label sets merged into labels=(other)"},
    {"labels_dropped", "detail", "all",
     "labels or states past a thread's limit: {count}.", "labels or states past a thread's limit"},
    {"texts_shortened", "detail", "all", "texts shortened: {count}.", "texts shortened"},

    {"slices_dropped", "total", "trace", "slices dropped: {count}. --no-throttle keeps them.", "slices dropped"},
    {"timeline_events_dropped", "total", "trace",
     "timeline events dropped: {count}. --no-throttle keeps them.", "timeline events dropped"},
    {"log_messages_merged", "detail", "trace",
     "log messages merged into (other): {count}.", "log messages merged into (other)"},
    {"flight_recorder_full", "total", "trace",
     "flight recorder events forgotten early: {count}. It holds less time than was asked for.",
     "flight recorder events forgotten early"},
    {"trace_full", "total", "trace",
     "the trace reached {bytes} and ends there. Choose fewer functions, raise --max-trace-size, or keep only "
     "the last seconds with --flight-recorder.", {}, "the trace reached"},
    {"trace_not_written", "total", "trace",
     "the trace ends early: {detail}. Free some space, or keep only the last seconds with --flight-recorder.",
     {}, "the trace is lost"},

    {"gperftools_unfinished", "total", "cpu mem",
     "gperftools did not finish the profile of {detail}, so some or all of it is missing. It cannot if a process "
     "crashes, is killed, calls exec or changes its user. The default engine can."},
    {"gperftools_in_use", "total", "cpu mem",
     "{detail} was not recorded, because it starts gperftools' profiler itself. Use the default engine, or give "
     "the program's own files to pprofkit report."},
    {"gperftools_cpu_unseen", "total", "cpu",
     "gperftools has no samples for {duration} of the CPU of {detail}. It misses very short threads, the time "
     "before an exec, and programs that block or handle its signal or close its file. Try the default engine."},
    {"gperftools_calls_skipped", "total", "mem",
     "calls of DURING functions not recorded: {count}. gperftools' heap profiler is started at most 1,000 times "
     "in a process. Choose a function that is called less often, or use the default engine."},
    {"gperftools_stacks_dropped", "shares", "mem",
     "{bytes} of allocations have only [truncated] for a stack, because gperftools writes at most 1 MB of "
     "stacks. The default engine keeps them."},
    {"gperftools_without_labels", "detail", "cpu mem",
     "the program sets labels, but gperftools' samples have none. The default engine records them."},

    {"intervals_not_written", "total", "intervals",
     "the interval files have a gap of {duration} from {detail}, where they could not be written."},
    {"earlier_tasks_missing", "total", "tasks states openmp",
     "intervals whose tasks and states are not counted: {count}. The run.json of their recording was not kept, "
     "so only the profiles include that time."},
    {"tasks_of_longer_time", "shares", "tasks states openmp",
     "tasks and states are counted for whole recordings, so they include time outside the intervals that were "
     "chosen or are still kept."},
    {"task_percentiles_merged", "shares", "tasks",
     "the tasks of {count} recordings are added up. Counts, totals and maxima are exact, but medians and 99th "
     "percentiles are estimated, within 25%."},
};
// clang-format on

// A key of the table. Any other text does not compile.
struct FactKey {
  consteval FactKey(const char* key) {  // NOLINT(google-explicit-constructor)
    while (kind->key != key) {
      ++kind;
    }
  }

  const FactKind* kind = fact_kinds;
};

}  // namespace pprofkit::run
