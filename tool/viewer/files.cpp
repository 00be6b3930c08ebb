#include "viewer/files.hpp"

#include <algorithm>
#include <utility>

#include <pprofkit/profile/error.hpp>

#include "base/paths.hpp"
#include "run/history.hpp"
#include "trace/reader.hpp"

namespace pprofkit::viewer {

Files find_files(const std::vector<std::string>& sources, std::optional<run::Mode> mode,
                 const run::TimeRange& range) {
  Files files;
  for (const std::string& source : sources) {
    if (!base::is_folder(source)) {
      (trace::is_trace_file(source) ? files.traces : files.profiles).push_back({source});
      continue;
    }
    const std::vector<run::ModeData> found = run::RunFolder(source).find_all(mode, range);
    if (found.empty()) {
      // Loading it says what is missing.
      files.profiles.push_back({source, mode});
    }
    for (const run::ModeData& data : found) {
      if (data.is_continuous) {
        files.continuous.push_back(data);
      } else if (!run::info(data.mode).is_profile()) {
        files.traces.push_back({data.files[0].path});
      } else {
        files.profiles.push_back({data.files[0].path});
        const std::vector<run::RunFolder> earlier = run::earlier_runs(data.folder);
        for (const run::RunFolder& run : earlier) {
          if (run.holds(data.mode)) {
            (&run == earlier.data() ? files.previous : files.older).push_back({run.data_file(data.mode)});
          }
        }
      }
    }
  }
  return files;
}

void add_up_intervals(Files& files) {
  for (const run::ModeData& data : std::exchange(files.continuous, {})) {
    files.profiles.push_back({data.folder.path(), data.mode});
  }
}

bool are_of_one_run(const std::string& file, const std::string& other) {
  namespace fs = std::filesystem;
  const auto folder_of = [](const std::string& name) { return fs::absolute(name).parent_path(); };
  if (std::error_code ignored; !fs::equivalent(folder_of(file), folder_of(other), ignored)) {
    return false;
  }
  try {
    const auto run_file = run::find_run_file(file);
    const std::vector<run::Mode> modes = run_file ? run::read_run(*run_file).modes : std::vector<run::Mode>();
    const auto is_listed = [&](const fs::path& name) {
      return std::ranges::any_of(modes,
                                 [&](run::Mode mode) { return name.filename() == run::info(mode).file; });
    };
    return modes.empty() || file == other || (is_listed(file) && is_listed(other));
  } catch (const Error&) {
    return true;
  }
}

std::string fingerprint(Files files) {
  files.profiles.insert(files.profiles.end(), files.traces.begin(), files.traces.end());
  std::string text;
  for (const Source& file : files.profiles) {
    if (std::error_code ignored; base::is_file(file.name)) {
      text += file.name +
              std::to_string(std::filesystem::last_write_time(file.name, ignored).time_since_epoch().count());
    }
  }
  for (const run::ModeData& data : files.continuous) {
    text += data.files.empty() ? "" : data.files.back().path.string();
  }
  return text;
}

}  // namespace pprofkit::viewer
