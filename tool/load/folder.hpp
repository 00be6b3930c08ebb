#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "run/run.hpp"

namespace pprofkit::load {

// In nanoseconds since the Unix epoch.
struct TimeRange {
  std::optional<std::int64_t> since;
  std::optional<std::int64_t> until;

  bool is_set() const { return since || until; }
  bool overlaps(std::int64_t start, std::int64_t duration) const;
};

// "2026-12-25T07:33:00Z" or a start of it, in UTC unless it ends in an offset; "@1798183980", in Unix
// seconds; or "15m", meaning that long before `now`. Throws Error for anything else.
std::int64_t parse_time(std::string_view text, std::int64_t now_unix_ns);

struct FolderData {
  run::Mode mode = run::Mode::cpu;
  std::vector<std::filesystem::path> files;  // Oldest first.
  bool is_continuous = false;
};

// The data of one mode in a run folder, a continuous folder, or a workload's folder of run folders. Without a
// mode, that of the first of cpu, mem, wall and trace that is there. Throws Error if there is none.
FolderData find_data(const std::filesystem::path& folder, std::optional<run::Mode> mode,
                     const TimeRange& range = {});

// The run.json that a file or folder is, holds or lies beside.
std::optional<std::filesystem::path> find_run_file(const std::filesystem::path& source,
                                                   std::optional<run::Mode> mode = std::nullopt);

// The mode whose profile has this sample type.
std::optional<run::Mode> mode_of_sample_type(std::string_view type);

}  // namespace pprofkit::load
