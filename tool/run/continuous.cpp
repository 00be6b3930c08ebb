#include "run/continuous.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "base/paths.hpp"
#include "run/folder.hpp"

namespace pprofkit::run {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t ns_per_ms = 1'000'000;

constexpr std::string_view earlier_run_prefix = "run-until-";

std::string earlier_run_name(std::int64_t until_unix_ns) {
  return fmt::format("{}{}.json", earlier_run_prefix, time_in_name(until_unix_ns));
}

std::optional<std::int64_t> parse_time_in_name(const char* text) {
  std::tm time{};
  const char* rest = ::strptime(text, "%Y%m%dT%H%M%S.", &time);
  constexpr int last_year_in_range = 2261 - 1900;
  if (rest == nullptr || time.tm_year < 70 || time.tm_year > last_year_in_range) {
    return std::nullopt;
  }
  const long milliseconds = std::clamp(std::strtol(rest, nullptr, 10), 0L, 999L);
  return (::timegm(&time) * 1000 + milliseconds) * ns_per_ms;
}

std::optional<IntervalFile> parse_name(const fs::path& path) {
  const std::string name = path.filename();
  const std::size_t dash = name.find('-');
  const std::optional<Mode> mode = find_mode(name.substr(0, dash));
  if (!mode || !info(*mode).is_profile() || dash == std::string::npos) {
    return std::nullopt;
  }
  const std::optional<std::int64_t> start = parse_time_in_name(name.c_str() + dash + 1);
  // Only a name that we would write ourselves is ours.
  if (!start || interval_file_name(*mode, *start) != name) {
    return std::nullopt;
  }
  return IntervalFile{.path = path, .mode = *mode, .start_unix_ns = *start};
}

}  // namespace

bool TimeRange::overlaps(std::int64_t start, std::int64_t duration) const {
  const bool ends_before = since && start < *since && (start < 0 || *since - start >= duration);
  return !ends_before && !(until && start >= *until);
}

std::string time_in_name(std::int64_t unix_ns) {
  const std::int64_t milliseconds = unix_ns / ns_per_ms;
  const std::time_t seconds = milliseconds / 1000;
  std::tm time{};
  ::gmtime_r(&seconds, &time);
  return fmt::format("{:04}{:02}{:02}T{:02}{:02}{:02}.{:03}Z", time.tm_year + 1900, time.tm_mon + 1,
                     time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec, milliseconds % 1000);
}

std::string interval_file_name(Mode mode, std::int64_t start_unix_ns) {
  return fmt::format("{}-{}.pprof", mode_name(mode), time_in_name(start_unix_ns));
}

std::vector<IntervalFile> list_interval_files(const fs::path& folder, std::optional<Mode> mode) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) {
    throw Error(fmt::format("cannot list {}: {}", folder.string(), error.message()));
  }
  std::vector<IntervalFile> files;
  for (const fs::directory_entry& entry : entries) {
    std::optional<IntervalFile> file = parse_name(entry.path());
    if (file && (!mode || file->mode == *mode)) {
      file->bytes = static_cast<std::int64_t>(entry.file_size(error));
      if (!error) {
        files.push_back(std::move(*file));
      }
    }
  }
  std::ranges::sort(files, {},
                    [](const IntervalFile& file) { return std::pair(file.start_unix_ns, file.mode); });
  return files;
}

std::vector<EarlierRun> list_earlier_runs(const fs::path& folder) {
  std::vector<EarlierRun> runs;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    const auto until = name.starts_with(earlier_run_prefix)
                           ? parse_time_in_name(&name[earlier_run_prefix.size()])
                           : std::nullopt;
    if (until && earlier_run_name(*until) == name) {
      const auto bytes = static_cast<std::int64_t>(entry.file_size(error));
      runs.push_back({entry.path(), *until, error ? 0 : bytes});
    }
  }
  std::ranges::sort(runs, {}, &EarlierRun::until_unix_ns);
  return runs;
}

IntervalFolder::IntervalFolder(const fs::path& folder, Retention retention)
    : folder_(fs::absolute(folder)), retention_(retention) {
  make_folder(folder_);
  for (IntervalFile& file : list_interval_files(folder_)) {
    note(std::move(file));
  }
  for (EarlierRun& earlier : list_earlier_runs(folder_)) {
    bytes_ += earlier.bytes;
    earlier_runs_.push_back(std::move(earlier));
  }
}

void IntervalFolder::keep_earlier_run(std::int64_t now_unix_ns) {
  const fs::path file = RunFolder(folder_).run_file();
  if (files_.empty() || !base::is_there(file)) {
    return;
  }
  // That of a plain run came after the last interval. That of a start which failed is kept already.
  const std::int64_t newest = files_.back().start_unix_ns;
  if (read_run(file).start_unix_ns > newest + ns_per_ms ||
      (!earlier_runs_.empty() && earlier_runs_.back().until_unix_ns > newest)) {
    return;
  }
  const std::string text = read_file(file);
  const EarlierRun earlier{folder_ / earlier_run_name(now_unix_ns), now_unix_ns / ns_per_ms * ns_per_ms,
                           std::ssize(text)};
  write_file(earlier.path, text);
  bytes_ += earlier.bytes;
  earlier_runs_.push_back(earlier);
}

void IntervalFolder::note(IntervalFile file) {
  bytes_ += file.bytes;
  ++counts_[file.mode];
  // A whole path takes several times the memory of a name.
  file.path = file.path.filename();
  files_.push_back(std::move(file));
}

void IntervalFolder::add(Mode mode, const profile::Profile& interval) {
  const std::string name = interval_file_name(mode, interval.time_nanos);
  const std::string bytes = profile::encode_pprof(interval);
  make_folder(folder_);
  write_file(folder_ / name, bytes);
  note({name, mode, interval.time_nanos, static_cast<std::int64_t>(bytes.size())});
}

std::optional<std::string> IntervalFolder::prune(std::int64_t now_unix_ns) {
  const auto is_due = [&](const IntervalFile& file) {
    const std::int64_t max_age = retention_.max_age.count();
    return (retention_.max_bytes > 0 && bytes_ > retention_.max_bytes) ||
           (max_age > 0 && now_unix_ns - file.start_unix_ns > max_age);
  };
  std::optional<std::string> problem;
  for (auto file = files_.begin(); file != files_.end() && is_due(*file);) {
    if (counts_[file->mode] == 1) {
      ++file;
      continue;
    }
    std::error_code error;
    fs::remove(folder_ / file->path, error);
    if (error) {
      problem = fmt::format("cannot remove old files from {}: {}", folder_.string(), error.message());
    }
    bytes_ -= file->bytes;
    --counts_[file->mode];
    file = files_.erase(file);
    while (!earlier_runs_.empty() && file != files_.end() &&
           earlier_runs_.front().until_unix_ns <= file->start_unix_ns) {
      fs::remove(earlier_runs_.front().path, error);
      bytes_ -= earlier_runs_.front().bytes;
      earlier_runs_.pop_front();
    }
  }
  return problem;
}

}  // namespace pprofkit::run
