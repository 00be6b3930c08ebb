#include "load/restarts.hpp"

#include <pprofkit/profile/error.hpp>

#include <algorithm>

#include "base/paths.hpp"
#include "run/fact_kinds.hpp"
#include "run/sum_of_runs.hpp"

namespace pprofkit::load {
namespace {

// The names of interval files count milliseconds.
constexpr std::int64_t name_rounding_ns = 1'000'000;
// The first interval begins a little after its recording.
constexpr std::int64_t start_up_ns = 1'000'000'000;

// Oldest first, each once.
std::vector<run::Run> read_recordings(const run::RunFolder& folder) {
  std::vector<run::Run> runs;
  for (const run::EarlierRun& earlier : run::list_earlier_runs(folder.path())) {
    try {
      runs.push_back(run::read_run(earlier.path));
    } catch (const Error&) {
      // One that is gone was pruned meanwhile.
      if (base::is_there(earlier.path)) {
        throw;
      }
    }
  }
  runs.push_back(run::read_run(folder.run_file()));
  std::ranges::stable_sort(runs, {}, &run::Run::start_unix_ns);
  runs.erase(std::ranges::unique(runs, {}, &run::Run::start_unix_ns).begin(), runs.end());
  return runs;
}

bool has_meters(const run::Run& run) {
  return !run.tasks.empty() || !run.states.empty() || !run.openmp_regions.empty();
}

run::Run sum_for_intervals(const run::ModeData& data, const run::TimeRange& range) {
  std::vector<run::Run> runs = read_recordings(data.folder);
  run::Run latest = runs.back();
  std::vector<run::Run> chosen;
  std::int64_t uncovered = std::ssize(data.files);
  bool covers_more = false;
  const auto first_from = [&](std::int64_t time) {
    return std::ranges::lower_bound(data.files, time, {}, &run::IntervalFile::start_unix_ns);
  };
  for (std::size_t index = 0; index < runs.size(); ++index) {
    run::Run& each = runs[index];
    const std::int64_t start = std::clamp<std::int64_t>(each.start_unix_ns, 0, INT64_MAX / 4);
    const std::int64_t end = start + std::clamp<std::int64_t>(each.duration_ns, 0, INT64_MAX / 4);
    const std::int64_t next = index + 1 < runs.size()
                                  ? std::max(runs[index + 1].start_unix_ns, start) - name_rounding_ns
                                  : INT64_MAX;
    // The intervals of a recorder that was killed go on past its last checkpoint, and a fact says so.
    const auto first = first_from(start - name_rounding_ns);
    const auto last =
        first_from(run::has_fact(each, "incomplete") ? next : std::min(next, end + start_up_ns));
    uncovered -= last - first;
    if (first != last && range.overlaps(start, end - start)) {
      covers_more = covers_more || first->start_unix_ns > start + start_up_ns ||
                    range.since.value_or(start) > start || range.until.value_or(end) < end;
      chosen.push_back(std::move(each));
    }
  }
  if (chosen.empty()) {
    chosen.push_back({.pprofkit_version = latest.pprofkit_version,
                      .command = latest.command,
                      .working_directory = latest.working_directory,
                      .source_roots = latest.source_roots,
                      .project_roots = latest.project_roots,
                      .modes = latest.modes,
                      .start_unix_ns = data.files.empty() ? 0 : data.files[0].start_unix_ns});
  }
  run::Run sum = run::sum_of_runs(std::move(chosen));
  if (has_meters(sum) || has_meters(latest)) {
    run::add_fact(sum, "earlier_tasks_missing", uncovered);
    run::add_fact(sum, "tasks_of_longer_time", covers_more ? 1 : 0);
  }
  return sum;
}

}  // namespace

std::optional<run::Run> read_run_of(const std::filesystem::path& source, std::optional<run::Mode> mode,
                                    const run::TimeRange& range) {
  const auto file = run::find_run_file(source, mode);
  if (!file) {
    return std::nullopt;
  }
  if (base::is_folder(source)) {
    const std::vector<run::ModeData> found = run::RunFolder(source).find_all(mode, range);
    if (!found.empty() && found[0].is_continuous && found[0].folder.run_file() == *file) {
      return sum_for_intervals(found[0], range);
    }
  }
  return run::read_run(*file);
}

}  // namespace pprofkit::load
