#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "run/folder.hpp"

// The runs before a run folder's own: the last in previous/, and older ones in history/<time>/.
namespace pprofkit::run {

struct HistoryLimits {
  std::size_t runs = 9;
  std::uintmax_t bytes = std::uintmax_t{500} << 20U;
};

// Moves the run in previous/ into history/, and removes the oldest there until the rest fit the limits.
void archive_previous_run(const RunFolder& folder, const HistoryLimits& limits = {});

// The newest first. The first is always previous/, which may hold nothing.
std::vector<RunFolder> earlier_runs(const RunFolder& folder);

}  // namespace pprofkit::run
