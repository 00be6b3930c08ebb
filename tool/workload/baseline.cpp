#include "workload/baseline.hpp"

#include <string>

#include "run/folder.hpp"
#include "workload/recording.hpp"

namespace pprofkit::workload {
namespace {

namespace fs = std::filesystem;

fs::path nth_run(const fs::path& series, std::size_t number) {
  return series / ("run-" + std::to_string(number));
}

}  // namespace

std::vector<fs::path> runs_at(const fs::path& path, run::Mode mode) {
  const run::RunFolder folder(path);
  if (fs::is_regular_file(path) || folder.holds(mode)) {
    return {path};
  }
  if (fs::is_directory(folder.of_mode(mode).path())) {
    return runs_at(folder.of_mode(mode).path(), mode);
  }
  std::vector<fs::path> runs;
  while (run::RunFolder(nth_run(path, runs.size() + 1)).holds(mode)) {
    runs.push_back(nth_run(path, runs.size() + 1));
  }
  return runs;
}

Outcome record_series(const Plan& plan, run::Mode mode, int count, const fs::path& folder) {
  const fs::path staging = folder.string() + ".new";
  const fs::path previous = folder.string() + ".previous";
  fs::remove_all(staging);

  Outcome outcome;
  for (int number = 1; number <= count && !outcome.interrupted; ++number) {
    outcome = record_run(plan, mode, nth_run(staging, number));
    if (outcome.status != 0) {
      if (run::RunFolder(nth_run(staging, number)).holds_run()) {
        outcome.failure += "; its profile is in " + nth_run(staging, number).string();
      }
      return outcome;
    }
    // A run that was cut short would not compare with the whole ones before it.
    if (outcome.interrupted && number > 1) {
      fs::remove_all(nth_run(staging, number));
    }
  }

  if (fs::exists(folder)) {
    fs::remove_all(previous);
    fs::rename(folder, previous);
  }
  fs::rename(staging, folder);
  return outcome;
}

}  // namespace pprofkit::workload
