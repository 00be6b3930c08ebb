#include "record/options.hpp"

#include <cmath>
#include <fstream>

#include <fmt/core.h>

#include "record/tick_clock.hpp"

namespace pprofkit::record {

using run::Mode;

int complete(Options& options) {
  if (options.slow_task && !options.flight_recorder) {
    options.flight_recorder =
        std::max<std::chrono::nanoseconds>(std::chrono::seconds(10), *options.slow_task * 2);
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
  if (options.started_by != 0) {
    std::ifstream arguments(fmt::format("/proc/{}/cmdline", options.started_by));
    for (std::string argument; std::getline(arguments, argument, '\0');) {
      options.command.push_back(argument);
    }
  }
  const auto tick_hz = static_cast<int>(std::lround(1e9 / static_cast<double>(kernel_tick_ns())));
  const int wanted = options.frequency_hz;
  options.frequency_hz = std::min(wanted, tick_hz);
  return wanted <= tick_hz || wanted == Options().frequency_hz ? 0 : wanted;
}

}  // namespace pprofkit::record
