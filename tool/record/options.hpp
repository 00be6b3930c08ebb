#pragma once

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "run/run.hpp"

namespace pprofkit::record {

inline constexpr int usual_frequency_hz = 250;

struct Options {
  std::vector<std::string> command;
  // Instead of a command: the program that has started this recorder, and waits for its address.
  int started_by = 0;
  // Or a running process to record from outside.
  int pid = 0;
  bool stops_threads = false;  // For want of perf events.

  std::vector<run::Mode> modes;  // Empty for the default.
  bool gperftools = false;       // The engine.
  std::filesystem::path output = ".";
  int repeat = 1;
  std::optional<int> asked_frequency_hz;  // Absent for one that starts high and falls.
  int frequency_hz = usual_frequency_hz;  // Of the samples at ticks.
  std::int64_t fast_period_ns = 0;        // As in shared::Settings.
  int signal = SIGURG;
  std::optional<std::int64_t> heap_interval;  // 0 for every allocation; absent for one that grows.
  bool leaks = false;
  std::filesystem::path suppressions;
  bool fail_on_leaks = false;
  bool throttle = true;
  std::int64_t max_trace_bytes = std::int64_t{1} << 30;
  std::optional<std::chrono::nanoseconds> flight_recorder;
  std::optional<std::chrono::nanoseconds> slow_task;

  std::optional<std::chrono::nanoseconds> duration;
  std::optional<std::chrono::nanoseconds> grace;

  std::string workload;
  bool during = false;
  std::vector<std::string> source_roots;
  std::vector<std::string> project_roots;
  bool quiet = false;
  bool is_continuous = false;  // It serves, writes or uploads profiles as it goes.

  std::int64_t period_ns() const { return 1'000'000'000 / frequency_hz; }
  int highest_frequency_hz() const {
    return fast_period_ns > 0 ? static_cast<int>(1'000'000'000 / fast_period_ns) : frequency_hz;
  }
  bool has(run::Mode mode) const { return std::ranges::find(modes, mode) != modes.end(); }
};

// Fills in the defaults, what one option implies for another, and the rates that this machine can do.
void complete(Options& options);

}  // namespace pprofkit::record
