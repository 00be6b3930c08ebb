#include "viewer/files.hpp"

#include <array>

#include "base/paths.hpp"
#include "trace/reader.hpp"

namespace pprofkit::viewer {
namespace {

namespace fs = std::filesystem;
using run::Mode;

constexpr std::array all_modes{Mode::cpu, Mode::mem, Mode::wall, Mode::trace};

// False if the folder has nothing of this mode.
bool find_in_folder(const fs::path& folder, Mode mode, bool prefers_intervals, Files& files) {
  if (!base::is_folder(folder)) {
    return false;
  }
  const fs::path whole = folder / run::data_file_name(mode);
  if (const auto found = run::list_interval_files(folder, mode);
      prefers_intervals && !found.empty() && !run::has_later_run(folder, found.back())) {
    files.intervals[mode] = found;
    return true;
  }
  if (!base::is_there(whole)) {
    return false;
  }
  (mode == Mode::trace ? files.traces : files.profiles).push_back(whole);
  if (const fs::path old = folder / "previous" / whole.filename(); base::is_there(old)) {
    files.previous.push_back(old);
  }
  return true;
}

}  // namespace

Files find_files(const std::vector<std::string>& sources, std::optional<Mode> only_mode,
                 bool prefers_intervals) {
  Files files;
  for (const std::string& source : sources) {
    if (!base::is_folder(source)) {
      (trace::is_trace_file(source) ? files.traces : files.profiles).push_back(source);
      continue;
    }
    bool is_found = false;
    for (const Mode mode : all_modes) {
      if (only_mode.value_or(mode) == mode) {
        is_found |= find_in_folder(source, mode, prefers_intervals, files) ||
                    find_in_folder(fs::path(source) / run::mode_name(mode), mode, prefers_intervals, files);
      }
    }
    // Loading it as a whole adds up its intervals, or says what is missing.
    if (!is_found) {
      files.profiles.push_back(source);
    }
  }
  return files;
}

std::string fingerprint(Files files) {
  files.profiles.insert(files.profiles.end(), files.traces.begin(), files.traces.end());
  std::string text;
  for (const std::string& file : files.profiles) {
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored)) {
      text += file + std::to_string(fs::last_write_time(file, ignored).time_since_epoch().count());
    }
  }
  for (const auto& [mode, intervals] : files.intervals) {
    text += intervals.back().path.string();
  }
  return text;
}

}  // namespace pprofkit::viewer
