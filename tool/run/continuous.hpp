#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "run/modes.hpp"

// The files of `record --every`, named <mode>-<UTC start>.pprof, as in cpu-20261225T073300.000Z.pprof. Each
// holds one interval, with its time_nanos and duration_nanos. In a heap profile the alloc_* columns are what
// the interval added, so they sum over files; the inuse_* columns are as of its end, so they do not.
namespace pprofkit::run {

struct IntervalFile {
  std::filesystem::path path;
  Mode mode = Mode::cpu;
  std::int64_t start_unix_ns = 0;  // To the millisecond.
  std::int64_t bytes = 0;
};

// In nanoseconds since the Unix epoch.
struct TimeRange {
  std::optional<std::int64_t> since;
  std::optional<std::int64_t> until;

  bool is_set() const { return since || until; }
  bool overlaps(std::int64_t start, std::int64_t duration) const;
};

// 20261225T073300.000Z
std::string time_in_name(std::int64_t unix_ns);
std::string interval_file_name(Mode mode, std::int64_t start_unix_ns);

// Oldest first; files of any other name are left out. Pruning may remove one before it is read.
std::vector<IntervalFile> list_interval_files(const std::filesystem::path& folder,
                                              std::optional<Mode> mode = std::nullopt);

// When a recorder starts in the folder of an earlier one, it keeps that one's run.json, and with it the tasks
// of its intervals, as run-until-<UTC time of the restart>.json.
struct EarlierRun {
  std::filesystem::path path;
  std::int64_t until_unix_ns = 0;
  std::int64_t bytes = 0;
};

std::vector<EarlierRun> list_earlier_runs(const std::filesystem::path& folder);

// 0 sets no limit.
struct Retention {
  std::int64_t max_bytes = 0;
  std::chrono::nanoseconds max_age{};
};

// Writes interval files, and removes old ones. It lists the folder only once, since that may hold a hundred
// thousand files.
class IntervalFolder {
 public:
  // These two throw Error.
  IntervalFolder(const std::filesystem::path& folder, Retention retention);
  void add(Mode mode, const profile::Profile& interval);

  // Keeps the folder's run.json if it describes some of the intervals. Throws Error.
  void keep_earlier_run(std::int64_t now_unix_ns);

  // Removes interval files, oldest first, until both limits hold. The newest of each mode always stays. An
  // earlier run goes with the last of its intervals.
  // Returns what went wrong, if anything.
  std::optional<std::string> prune(std::int64_t now_unix_ns);

 private:
  void note(IntervalFile file);

  std::filesystem::path folder_;
  Retention retention_;
  std::deque<IntervalFile> files_;
  std::deque<EarlierRun> earlier_runs_;
  std::int64_t bytes_ = 0;
  std::map<Mode, std::int64_t> counts_;
};

}  // namespace pprofkit::run
