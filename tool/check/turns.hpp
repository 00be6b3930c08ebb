#pragma once

#include <chrono>
#include <filesystem>
#include <functional>

#include "check/check.hpp"

namespace pprofkit::check {

struct Turns {
  // Its mode is set, and it has no sources.
  Request request;
  std::chrono::nanoseconds time_limit = std::chrono::seconds(60);
  // Records one run into a folder, and throws Error if that fails. Returns false to stop.
  std::function<bool(bool is_new, const std::filesystem::path& folder)> record;
  // Becomes a run folder with the sum of the new runs, and that of the old ones in previous/.
  std::filesystem::path folder;
};

// Runs old and new in pairs, until the answer is settled or the time is up.
Comparison compare_in_turns(Turns turns);

}  // namespace pprofkit::check
