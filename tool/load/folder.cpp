#include "load/folder.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <string>

#include "base/format.hpp"
#include "base/paths.hpp"
#include "run/continuous.hpp"

namespace pprofkit::load {
namespace {

namespace fs = std::filesystem;
using base::is_there;
using run::Mode;

std::vector<Mode> candidate_modes(std::optional<Mode> mode) {
  return mode ? std::vector{*mode} : std::vector{Mode::cpu, Mode::mem, Mode::wall, Mode::trace};
}

// A file's end is known only by reading it, but it cannot lie much past the next one's start.
std::vector<fs::path> files_near(const std::vector<run::IntervalFile>& files, const TimeRange& range) {
  std::vector<fs::path> paths;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const bool is_early =
        range.since && index + 1 < files.size() && files[index + 1].start_unix_ns < *range.since;
    const bool is_late = range.until && files[index].start_unix_ns >= *range.until;
    if (!is_early && !is_late) {
      paths.push_back(files[index].path);
    }
  }
  return paths;
}

std::optional<FolderData> data_in(const fs::path& folder, Mode mode, const TimeRange& range) {
  const fs::path whole = folder / run::data_file_name(mode);
  const auto intervals =
      is_there(folder) ? run::list_interval_files(folder, mode) : std::vector<run::IntervalFile>{};
  if (!intervals.empty() && !run::has_later_run(folder, intervals.back())) {
    return FolderData{mode, files_near(intervals, range), true};
  }
  // A range can still reach the intervals that came before the run.
  if (!intervals.empty() && range.is_set()) {
    FolderData data{mode, files_near(intervals, range), true};
    data.files.push_back(whole);
    return data;
  }
  return is_there(whole) ? std::optional(FolderData{mode, {whole}}) : std::nullopt;
}

std::optional<std::int64_t> parse_date(const std::string& text) {
  constexpr std::array layouts{"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M",
                               "%Y-%m-%d %H:%M",    "%Y%m%dT%H%M%S",     "%Y-%m-%d"};
  for (const char* layout : layouts) {
    std::tm fields{};
    const char* rest = strptime(text.c_str(), layout, &fields);
    if (rest == nullptr) {
      continue;
    }
    std::int64_t nanoseconds = 0;
    if (*rest == '.') {
      ++rest;
      for (std::int64_t place = 100'000'000; *rest >= '0' && *rest <= '9'; place /= 10) {
        nanoseconds += (*rest++ - '0') * place;
      }
    }
    std::tm zone{};
    if (*rest != '\0' && std::string_view(rest) != " UTC") {
      rest = strptime(rest, " %z", &zone);
      if (rest == nullptr || *rest != '\0') {
        continue;
      }
    }
    // timegm would turn February 30 into a day in March.
    const int day = fields.tm_mday;
    const std::int64_t seconds = timegm(&fields) - zone.tm_gmtoff;
    if (fields.tm_mday == day && seconds >= 0 && seconds < INT64_MAX / 1'000'000'000) {
      return seconds * 1'000'000'000 + nanoseconds;
    }
  }
  return std::nullopt;
}

}  // namespace

bool TimeRange::overlaps(std::int64_t start, std::int64_t duration) const {
  const bool ends_before = since && start < *since && (start < 0 || *since - start >= duration);
  return !ends_before && !(until && start >= *until);
}

std::int64_t parse_time(std::string_view text, std::int64_t now_unix_ns) {
  if (const auto date = parse_date(std::string(text))) {
    return *date;
  }
  const bool is_unix = text.starts_with('@');
  // A bare number could be either kind.
  const bool has_unit = !text.empty() && text.back() >= 'a';
  const auto span = base::parse_duration(text.substr(is_unix || text.starts_with('-') ? 1 : 0));
  if (span && is_unix != has_unit) {
    return is_unix ? span->count() : now_unix_ns - span->count();
  }
  throw Error(
      "\"" + printable(text) +
      "\" is not a time; give 2026-12-25T07:30:00Z, @1798183800 (Unix seconds) or 15m (that long ago)");
}

FolderData find_data(const fs::path& folder, std::optional<Mode> mode, const TimeRange& range) {
  for (const Mode candidate : candidate_modes(mode)) {
    for (const fs::path& place : {folder, folder / run::mode_name(candidate)}) {
      if (auto data = data_in(place, candidate, range)) {
        return std::move(*data);
      }
    }
  }
  if (mode) {
    throw Error(fmt::format("{} holds no {}; record with --mode {}", folder.string(),
                            run::data_file_name(*mode), run::mode_name(*mode)));
  }
  throw Error(folder.string() +
              " holds no cpu.pprof, mem.pprof, wall.pprof or trace.pftrace; give a folder that "
              "pprofkit record wrote, or name the profiles themselves");
}

std::optional<fs::path> find_run_file(const fs::path& source, std::optional<Mode> mode) {
  std::vector<fs::path> candidates;
  if (base::is_folder(source)) {
    candidates.push_back(source / "run.json");
    for (const Mode candidate : candidate_modes(mode)) {
      candidates.push_back(source / run::mode_name(candidate) / "run.json");
    }
  } else if (source.extension() == ".json") {
    candidates.push_back(source);
  }
  for (const Mode candidate : candidate_modes(std::nullopt)) {
    if (source.filename() == run::data_file_name(candidate)) {
      candidates.push_back(source.parent_path() / "run.json");
    }
  }
  for (const fs::path& candidate : candidates) {
    if (is_there(candidate)) {
      return candidate;
    }
  }
  return std::nullopt;
}

std::optional<Mode> mode_of_sample_type(std::string_view type) {
  if (type.ends_with("space") || type.ends_with("objects")) {
    return Mode::mem;
  }
  return type == "wall" ? std::optional(Mode::wall) : std::nullopt;
}

}  // namespace pprofkit::load
