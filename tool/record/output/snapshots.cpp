#include "record/output/snapshots.hpp"

#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/format.hpp"
#include "base/terminal.hpp"

namespace pprofkit::record {
namespace {

constexpr int max_unasked = 100;

}  // namespace

Snapshots::Snapshots(const Options& options, Recording& recording, Output& output)
    : options_(options),
      recording_(recording),
      output_(output),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

void Snapshots::check_triggers(bool signalled) {
  const std::uint32_t requested = recording_.arena().snapshots_requested;
  if (signalled || std::exchange(program_requests_seen_, requested) != requested) {
    request("snapshot");
  }
  if (!options_.flight_recorder) {
    return;
  }
  // After the last process, the recording's own files have the flight recorder.
  if (const std::optional<std::string> process = recording_.take_crash();
      process && recording_.has_processes()) {
    request_unasked(*process + " crashed or was killed");
  }
  if (monotonic_now() >= next_slow_task_ns_ && recording_.take_slow_task()) {
    // The next waits until this one's slow task is half way out of the flight recorder.
    next_slow_task_ns_ = monotonic_now() + options_.flight_recorder->count() / 2;
    request_unasked("a task took over " + base::format_duration(options_.slow_task->count()));
  }
}

void Snapshots::request_unasked(const std::string& reason) {
  if (unasked_count_ == max_unasked) {
    recording_.warn(
        fmt::format("slow tasks and crashes have caused {} snapshots, and will cause no more. Raise "
                    "--slow-task, or ask for a snapshot with SIGUSR1.",
                    max_unasked));
    return;
  }
  ++unasked_count_;
  request(reason);
}

void Snapshots::request(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  reason_ = reason;
  requested_.notify_one();
}

void Snapshots::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (requested_.wait(lock, stop, [&] { return !reason_.empty(); })) {
    const std::string reason = std::exchange(reason_, {});
    lock.unlock();
    try {
      base::print_note(
          fmt::format("{}: wrote {}", reason, output_.write_snapshot(recording_.results()).string()));
    } catch (const Error& error) {
      recording_.warn(fmt::format("no snapshot: {}", error.what()));
    }
    lock.lock();
  }
}

}  // namespace pprofkit::record
