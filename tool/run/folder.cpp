#include "run/folder.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/format.hpp"
#include "base/paths.hpp"
#include "run/history.hpp"

namespace pprofkit::run {
namespace {

namespace fs = std::filesystem;

// A file's end is known only by reading it, but it cannot lie much past the next one's start.
void keep_near(std::vector<IntervalFile>& files, const TimeRange& range) {
  std::erase_if(files,
                [&](const IntervalFile& file) { return range.until && file.start_unix_ns >= *range.until; });
  const auto later =
      std::ranges::lower_bound(files, range.since.value_or(0), {}, &IntervalFile::start_unix_ns);
  files.erase(files.begin(), later == files.begin() ? later : later - 1);
}

void move_if_present(const fs::path& file, const RunFolder& to) {
  if (fs::exists(file)) {
    fs::rename(file, to.path() / file.filename());
  }
}

}  // namespace

bool RunFolder::holds_run() const {
  return base::is_there(run_file());
}

bool RunFolder::holds(Mode mode) const {
  return base::is_there(data_file(mode));
}

// Intervals and the whole run's file hold the same samples, and the intervals also those from before a
// restart. So they stand for the folder, unless a plain run was made after the last of them.
std::optional<ModeData> RunFolder::data_here(Mode mode, const TimeRange& range) const {
  IntervalFile whole{.path = data_file(mode), .mode = mode, .start_unix_ns = INT64_MAX};
  ModeData data{*this, mode, {}, true};
  if (base::is_folder(path_)) {
    data.files = list_interval_files(path_, mode);
  }
  if (data.files.empty()) {
    return holds(mode) ? std::optional(ModeData{*this, mode, {whole}}) : std::nullopt;
  }
  if (holds(mode) && holds_run()) {
    constexpr std::int64_t start_up_ns = 1'000'000'000;
    try {
      whole.start_unix_ns = read_run(run_file()).start_unix_ns;
      if (whole.start_unix_ns > start_up_ns + data.files.back().start_unix_ns) {
        if (!range.is_set()) {
          return ModeData{*this, mode, {whole}};
        }
        // A range can still reach the intervals that came before the run.
        data.files.push_back(whole);
      }
    } catch (const Error& error) {
      data.warning =
          fmt::format("{}. The interval files are used rather than {}", error.what(), info(mode).file);
    }
  }
  keep_near(data.files, range);
  return data;
}

std::vector<ModeData> RunFolder::find_all(std::optional<Mode> mode, const TimeRange& range) const {
  std::vector<ModeData> found;
  for (const ModeInfo& each : all_modes) {
    if (mode.value_or(each.mode) != each.mode) {
      continue;
    }
    std::optional<ModeData> data = data_here(each.mode, range);
    if (!data) {
      data = of_mode(each.mode).data_here(each.mode, range);
    }
    if (data) {
      found.push_back(std::move(*data));
    }
  }
  return found;
}

ModeData RunFolder::find(std::optional<Mode> mode, const TimeRange& range) const {
  if (std::vector<ModeData> found = find_all(mode, range); !found.empty()) {
    return std::move(found.front());
  }
  if (mode) {
    throw Error(fmt::format("{} holds no {}; record with --mode {}", path_.string(), info(*mode).file,
                            mode_name(*mode)));
  }
  std::vector<std::string> files(all_modes.size() - 1);
  std::transform(all_modes.begin(), all_modes.end() - 1, files.begin(), std::mem_fn(&ModeInfo::file));
  throw Error(fmt::format(
      "{} holds no {} or {}; give a folder that pprofkit record wrote, or name the profiles themselves",
      path_.string(), base::join(files, ", "), all_modes.back().file));
}

void RunFolder::write(Run run, const DataFiles& files, const std::function<void()>& place_trace) const {
  make_folder(path_);
  std::list<AtomicFile> written;
  for (const auto& [name, bytes] : files) {
    written.emplace_back(path_ / name).write(bytes);
  }
  if (!place_trace && !files.contains(info(Mode::trace).file)) {
    std::erase(run.modes, Mode::trace);
  }
  written.emplace_back(run_file()).write(to_json(run));
  if (place_trace) {
    place_trace();
  }
  for (AtomicFile& file : written) {
    file.commit();
  }
}

RunFolder RunFolder::write_snapshot(const Run& run, const DataFiles& files) const {
  const std::string name = "snapshot-" + time_in_name(run.start_unix_ns + run.duration_ns);
  const fs::path unfinished = path_ / fmt::format(".pprofkit-{}-{}.tmp", getpid(), name);
  std::error_code error;
  try {
    RunFolder(unfinished).write(run, files);
  } catch (const Error&) {
    fs::remove_all(unfinished, error);
    throw;
  }
  fs::rename(unfinished, path_ / name, error);
  if (error) {
    throw Error(fmt::format("cannot rename {}: {}", unfinished.string(), error.message()));
  }
  return RunFolder(path_ / name);
}

void RunFolder::remove_leftovers() const {
  constexpr std::string_view prefix = ".pprofkit-";
  std::error_code error;
  for (const fs::path& folder : {path_, path_ / "spool"}) {
    for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
      const std::string name = entry->path().filename();
      const pid_t writer =
          name.starts_with(prefix) && name.ends_with(".tmp") ? std::atoi(&name[prefix.size()]) : 0;
      // In a container, each run has the same pid.
      if (writer > 0 && (writer == getpid() || (kill(writer, 0) != 0 && errno == ESRCH))) {
        fs::remove_all(entry->path(), error);
      }
    }
  }
}

void RunFolder::replace_with(const RunFolder& staging, Mode mode) const {
  make_folder(path_);
  if (holds_run()) {
    archive_previous_run(*this);
    make_folder(previous().path());
    if (holds(mode)) {
      fs::remove(previous().page_file());
    }
    // RECORD_ARGS can add modes.
    for (const ModeInfo& any : all_modes) {
      move_if_present(data_file(any.mode), previous());
    }
    move_if_present(moments_file(), previous());
    move_if_present(page_file(), previous());
    move_if_present(run_file(), previous());
  }
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(staging.path()), {})) {
    if (file != staging.run_file()) {
      move_if_present(file, *this);
    }
  }
  fs::rename(staging.run_file(), run_file());
  fs::remove(staging.path());
}

std::optional<fs::path> find_run_file(const fs::path& source, std::optional<Mode> mode) {
  std::vector<fs::path> candidates;
  if (base::is_folder(source)) {
    // That of the data comes first, so that the two are of one run.
    for (const ModeData& data : RunFolder(source).find_all(mode)) {
      candidates.push_back(data.folder.run_file());
    }
    candidates.push_back(RunFolder(source).run_file());
  } else if (source.extension() == ".json") {
    candidates.push_back(source);
  } else if (std::ranges::count(all_modes, source.filename().string(), &ModeInfo::file) > 0) {
    candidates.push_back(RunFolder(source.parent_path()).run_file());
  }
  const auto found = std::ranges::find_if(candidates, base::is_there);
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

}  // namespace pprofkit::run
