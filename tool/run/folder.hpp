#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "run/continuous.hpp"
#include "run/run.hpp"

namespace pprofkit::run {

struct ModeData;

inline constexpr std::string_view moments_file_name = "moments.pprof";

// The bytes of each, by its name in a run folder.
using DataFiles = std::map<std::string_view, std::string>;

// A folder that `pprofkit record` writes:
//
//   run.json            written last; until the run ends, it has the fact "incomplete"
//   cpu.pprof, ...      one file for each mode
//   moments.pprof       in mem mode, the resident memory at several times
//   cpu-<time>.pprof    the intervals of a continuous recording
//   report.html
//   previous/           the run before, as a run folder
//   snapshot-<time>/    a run folder each
//
// A CMake workload's folder holds one run folder for each mode, named after it.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path run_file() const { return path_ / "run.json"; }
  std::filesystem::path data_file(Mode mode) const { return path_ / info(mode).file; }
  std::filesystem::path moments_file() const { return path_ / moments_file_name; }
  std::filesystem::path page_file() const { return path_ / "report.html"; }
  RunFolder previous() const { return RunFolder(path_ / "previous"); }
  RunFolder of_mode(Mode mode) const { return RunFolder(path_ / mode_name(mode)); }

  bool holds_run() const;
  bool holds(Mode mode) const;

  // The data of each mode that this run folder or workload's folder holds, or of the one given.
  std::vector<ModeData> find_all(std::optional<Mode> mode, const TimeRange& range = {}) const;
  // The first of those. Throws Error if there is none.
  ModeData find(std::optional<Mode> mode, const TimeRange& range = {}) const;

  // The files replace the earlier ones together, or none does. A trace that was written already
  // is put in its place by `place_trace`.
  void write(Run run, const DataFiles& files, const std::function<void()>& place_trace = {}) const;
  // Into a new subfolder, which appears whole.
  RunFolder write_snapshot(const Run& run, const DataFiles& files) const;

  // Removes the temporary files of writers that were killed. Call it before this process writes any.
  void remove_leftovers() const;

  // Moves the run in `staging` here, and the one that was here into previous(). Other files stay where they
  // are. If it is cut short, calling it again finishes the job.
  void replace_with(const RunFolder& staging, Mode mode) const;

 private:
  std::optional<ModeData> data_here(Mode mode, const TimeRange& range) const;

  std::filesystem::path path_;
};

struct ModeData {
  RunFolder folder;
  Mode mode;
  std::vector<IntervalFile> files;  // Oldest first. Exactly one, unless it is continuous.
  bool is_continuous = false;
  std::string warning;  // If the choice of files rests on a run.json that cannot be read.
};

// The run.json that a file or folder is, holds or lies beside.
std::optional<std::filesystem::path> find_run_file(const std::filesystem::path& source,
                                                   std::optional<Mode> mode = std::nullopt);

}  // namespace pprofkit::run
