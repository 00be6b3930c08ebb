#pragma once

#include <concepts>
#include <type_traits>

#include "run/run.hpp"

// The members of run.json, listed once for both reading and writing.
namespace pprofkit::run {

template <typename T, typename Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

void members(auto& visit, Is<Totals> auto& value) {
  visit("process_cpu_ns", value.process_cpu_ns);
  visit("cpu_ns", value.cpu_ns);
  visit("cpu_samples", value.cpu_samples);
  visit("fast_samples", value.fast_samples);
  visit("recorder_cpu_ns", value.recorder_cpu_ns);
  visit("wall_ns", value.wall_ns);
  visit("allocated_bytes", value.allocated_bytes);
  visit("allocated_bytes_error", value.allocated_bytes_error);
  visit("allocated_objects", value.allocated_objects);
  visit("allocated_objects_error", value.allocated_objects_error);
  visit("peak_bytes", value.peak_bytes);
  visit("peak_bytes_error", value.peak_bytes_error);
  visit("heap_samples", value.heap_samples);
  visit("lock_contentions", value.lock_contentions);
  visit("lock_delay_ns", value.lock_delay_ns);
  visit("slices", value.slices);
  visit("threads", value.threads);
}

void members(auto& visit, Is<Repetition> auto& value) {
  visit("duration_ns", value.duration_ns);
  visit("process_cpu_ns", value.process_cpu_ns);
  visit("cpu_ns", value.cpu_ns);
  visit("cpu_samples", value.cpu_samples);
  visit("wall_ns", value.wall_ns);
  visit("allocated_bytes", value.allocated_bytes);
  visit("allocated_objects", value.allocated_objects);
}

void members(auto& visit, Is<Process> auto& value) {
  visit("pid", value.pid);
  visit("parent_pid", value.parent_pid);
  visit("executable", value.executable);
}

void members(auto& visit, Is<Bucket> auto& value) {
  visit("upper", value.upper);
  visit("count", value.count);
}

void members(auto& visit, Is<Distribution> auto& value) {
  visit("total", value.total);
  visit("p50", value.p50);
  visit("p99", value.p99);
  visit("max", value.max);
  visit("standard_deviation", value.standard_deviation);
  visit("histogram", value.histogram);
}

void members(auto& visit, Is<TimeSplit> auto& value) {
  for (const TimePartInfo& part : time_parts) {
    visit(part.key, value.*part.member);
  }
  visit("estimated_ns", value.estimated_ns);
}

void members(auto& visit, Is<LockWait> auto& value) {
  visit("wait_ns", value.wait_ns);
  visit("lock", value.lock);
  visit("waiter", value.waiter);
  visit("holder", value.holder);
  visit("holder_task", value.holder_task);
}

void members(auto& visit, Is<TaskInstance> auto& value) {
  visit("id", value.id);
  visit("start_ns", value.start_ns);
  visit("wall_ns", value.wall_ns);
  visit("cpu_ns", value.cpu_ns);
  visit("allocated_bytes", value.allocated_bytes);
  visit("pid", value.pid);
  visit("labels", value.labels);
  visit("time", value.time);
  visit("lock_wait", value.lock_wait);
  visit("explanation", value.explanation);
}

void members(auto& visit, Is<Task> auto& value) {
  visit("name", value.name);
  visit("count", value.count);
  visit("cpu_ns", value.cpu_ns);
  visit("wall_ns", value.wall_ns);
  visit("allocated_bytes", value.allocated_bytes);
  visit("slowest", value.slowest);
  visit("sampled", value.sampled);
  visit("time", value.time);
  visit("iterations", value.iterations);
}

void members(auto& visit, Is<State> auto& value) {
  visit("key", value.key);
  visit("value", value.value);
  visit("entries", value.entries);
  visit("cpu_ns", value.cpu_ns);
  visit("wall_ns", value.wall_ns);
  visit("allocated_bytes", value.allocated_bytes);
  visit("page_faults", value.page_faults);
  visit("context_switches", value.context_switches);
  visit("cycles", value.cycles);
  visit("instructions", value.instructions);
  visit("cache_misses", value.cache_misses);
}

void members(auto& visit, Is<OpenMpRegion> auto& value) {
  visit("name", value.name);
  visit("file", value.file);
  visit("line", value.line);
  visit("count", value.count);
  visit("threads", value.threads);
  visit("wall_ns", value.wall_ns);
  visit("work_ns", value.work_ns);
  visit("busiest_ns", value.busiest_ns);
  visit("imbalance_ns", value.imbalance_ns);
  visit("spin_ns", value.spin_ns);
}

void members(auto& visit, Is<Probe> auto& value) {
  visit("kind", value.kind);
  visit("name", value.name);
  visit("key", value.key);
  visit("file", value.file);
  visit("line", value.line);
  visit("hits", value.hits);
  visit("slices", value.slices);
  visit("dropped", value.dropped);
  visit("throttled", value.throttled);
}

void members(auto& visit, Is<SkippedFunction> auto& value) {
  visit("name", value.name);
  visit("file", value.file);
  visit("line", value.line);
  visit("reason", value.reason);
}

void members(auto& visit, Is<Moment> auto& value) {
  visit("time_ms", value.time_ms);
  visit("bytes", value.bytes);
  visit("heap_error", value.heap_error);
  visit("parts", value.parts);
}

void members(auto& visit, Is<CallSite> auto& value) {
  visit("function", value.function);
  visit("file", value.file);
  visit("line", value.line);
  visit("callers", value.callers);
}

void members(auto& visit, Is<Spread> auto& value) {
  visit("upper", value.upper);
  visit("count", value.count);
}

void members(auto& visit, Is<Allocations> auto& value) {
  visit("site", value.site);
  visit("objects", value.objects);
  visit("bytes", value.bytes);
  visit("temporary_objects", value.temporary_objects);
  visit("sizes", value.sizes);
  visit("lifetimes_ns", value.lifetimes_ns);
}

void members(auto& visit, Is<Leak> auto& value) {
  visit("site", value.site);
  visit("labels", value.labels);
  visit("bytes", value.bytes);
  visit("objects", value.objects);
  visit("indirect_bytes", value.indirect_bytes);
}

void members(auto& visit, Is<Leaks> auto& value) {
  visit("bytes", value.bytes);
  visit("objects", value.objects);
  visit("reachable_bytes", value.reachable_bytes);
  visit("reachable_objects", value.reachable_objects);
  visit("suppressed_bytes", value.suppressed_bytes);
  visit("suppressed_objects", value.suppressed_objects);
  visit("largest", value.largest);
}

void members(auto& visit, Is<MemoryFinding> auto& value) {
  visit("kind", value.kind);
  visit("site", value.site);
  visit("text", value.text);
}

void members(auto& visit, Is<Memory> auto& value) {
  visit("resident", value.resident);
  visit("moments", value.moments);
  visit("temporary_objects", value.temporary_objects);
  visit("stacks", value.stacks);
  visit("findings", value.findings);
  visit("leaks", value.leaks);
}

void members(auto& visit, Is<Fact> auto& value) {
  visit("key", value.key);
  visit("count", value.count);
  visit("detail", value.detail);
  visit("harm", value.harm);
  visit("affects", value.affects);
  visit("text", value.text);
}

void members(auto& visit, Is<Run> auto& value) {
  visit("pprofkit_version", value.pprofkit_version);
  visit("command", value.command);
  visit("working_directory", value.working_directory);
  visit("workload", value.workload);
  visit("source_roots", value.source_roots);
  visit("project_roots", value.project_roots);
  visit("modes", value.modes);
  visit("engine", value.engine);
  visit("frequency_hz", value.frequency_hz);
  visit("start_unix_ns", value.start_unix_ns);
  visit("start_ns", value.start_ns);
  visit("duration_ns", value.duration_ns);
  visit("exit_code", value.exit_code);
  visit("exit_signal", value.exit_signal);
  visit("totals", value.totals);
  visit("runs", value.runs);
  visit("processes", value.processes);
  visit("memory", value.memory);
  visit("tasks", value.tasks);
  visit("states", value.states);
  visit("openmp_regions", value.openmp_regions);
  visit("probes", value.probes);
  visit("skipped", value.skipped);
  visit("comparison", value.comparison);
  visit("facts", value.facts);
  visit("drops", value.drops);
  visit("warnings", value.warnings);
}

}  // namespace pprofkit::run
