#include "record/output/checkpoints.hpp"

#include <condition_variable>
#include <utility>

#include <pprofkit/profile/error.hpp>

#include "run/fact_kinds.hpp"

namespace pprofkit::record {

Checkpoints::Checkpoints(Recording& recording, Output& output)
    : recording_(recording), output_(output), thread_([this](const std::stop_token& stop) { work(stop); }) {}

void Checkpoints::write_now() {
  const std::lock_guard lock(mutex_);
  output_.write(recording_.results());
}

void Checkpoints::work(const std::stop_token& stop) {
  constexpr std::int64_t second = 1'000'000'000;
  constexpr std::int64_t rest_per_unit_of_work = 50;
  const std::int64_t start_ns = monotonic_now();
  std::int64_t rest_ns = second;
  std::int64_t last_work_ns = 0;
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  while (
      !timer.wait_for(lock, stop, std::chrono::nanoseconds(rest_ns), [&] { return stop.stop_requested(); })) {
    const std::int64_t cpu_before = shared::read_clock(CLOCK_THREAD_CPUTIME_ID);
    write_checkpoint();
    const std::int64_t work_ns = shared::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    // One that had to read debug information says nothing about the next, and the final files gain by it.
    const std::int64_t usual_work_ns = std::min(work_ns, std::exchange(last_work_ns, work_ns));
    // A server that runs for weeks should not write to its disk every second.
    const std::int64_t least_rest_ns = std::clamp((monotonic_now() - start_ns) / 50, second, 10 * second);
    rest_ns = std::max(least_rest_ns, usual_work_ns * rest_per_unit_of_work);
  }
}

void Checkpoints::write_checkpoint() {
  if (!recording_.has_had_processes()) {
    return;
  }
  try {
    Results results = recording_.results();
    run::add_fact(results.run, "incomplete", results.run.duration_ns);
    output_.write_in_place(results);
  } catch (const Error&) {
    // The disk may have room next time, and the final files have somewhere else to go.
    return;
  }
}

}  // namespace pprofkit::record
