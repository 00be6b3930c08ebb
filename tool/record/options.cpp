#include "record/options.hpp"

#include <cmath>
#include <fstream>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "record/fast_sampling.hpp"
#include "record/proc_files.hpp"
#include "record/tick_clock.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {

using run::Mode;

namespace {

void choose_rates(Options& options) {
  const auto tick_hz = static_cast<int>(std::lround(1e9 / static_cast<double>(kernel_tick_ns())));
  const std::optional<int> asked_hz = options.asked_frequency_hz;
  options.frequency_hz = std::min(asked_hz.value_or(usual_frequency_hz), tick_hz);
  if (options.gperftools || !options.has(Mode::cpu) || (asked_hz && *asked_hz <= tick_hz)) {
    return;
  }
  constexpr int starting_hz = 4000;
  const int highest_hz = highest_fast_frequency();
  if (!asked_hz) {
    options.fast_period_ns = highest_hz >= starting_hz ? shared::falling_fast_period : 0;
  } else if (highest_hz > tick_hz) {
    options.fast_period_ns = 1'000'000'000 / std::min(*asked_hz, highest_hz);
  }
}

}  // namespace

void complete(Options& options) {
  if (options.slow_task && !options.flight_recorder) {
    options.flight_recorder =
        std::max<std::chrono::nanoseconds>(std::chrono::seconds(10), *options.slow_task * 2);
  }
  options.leaks = options.leaks || options.fail_on_leaks || !options.suppressions.empty();
  if (options.leaks) {
    if (options.gperftools || options.heap_interval.value_or(0) != 0) {
      throw Error(
          "--leaks needs every allocation, from the default engine. Leave out --heap-interval and --engine.");
    }
    options.heap_interval = 0;
    if (!options.has(Mode::mem)) {
      options.modes.push_back(Mode::mem);
    }
  }
  if (options.modes.empty()) {
    options.modes.push_back(Mode::cpu);
  }
  if (options.flight_recorder && !options.has(Mode::trace)) {
    options.modes.push_back(Mode::trace);
  }
  options.project_roots = options.source_roots;
  std::error_code ignored;
  if (const auto here = std::filesystem::current_path(ignored);
      options.source_roots.empty() && here.has_relative_path()) {
    options.source_roots.push_back(here);
  }
  if (const int running = options.pid != 0 ? live_thread(options.pid) : options.started_by; running != 0) {
    std::ifstream arguments(fmt::format("/proc/{}/cmdline", running));
    for (std::string argument; std::getline(arguments, argument, '\0');) {
      options.command.push_back(argument);
    }
  }
  if (options.pid == 0) {
    choose_rates(options);
    return;
  }
  // A program that sets its title leaves empty words after it.
  while (!options.command.empty() && options.command.back().empty()) {
    options.command.pop_back();
  }
}

}  // namespace pprofkit::record
