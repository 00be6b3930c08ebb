#include "run/history.hpp"

#include <algorithm>
#include <functional>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/pattern.hpp>

#include "base/modified.hpp"
#include "base/paths.hpp"

namespace pprofkit::run {
namespace {

namespace fs = std::filesystem;

fs::path history_of(const RunFolder& folder) {
  return folder.path() / "history";
}

// The newest first.
std::vector<fs::path> folders_in_history(const RunFolder& folder) {
  std::vector<fs::path> folders;
  std::error_code error;
  for (fs::directory_iterator entry(history_of(folder), error); entry != end(entry); entry.increment(error)) {
    if (base::is_folder(entry->path())) {
      folders.push_back(entry->path());
    }
  }
  std::ranges::sort(folders, std::greater{});
  return folders;
}

// A user keeps a run for good by giving it another name.
bool is_named_by_time(const fs::path& folder) {
  static const profile::Pattern time(R"(^\d{8}T\d{6}\.\d{3}Z$)", "names");
  return time.is_found_in(folder.filename().string());
}

std::uintmax_t bytes_in(const fs::path& folder) {
  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  }
  return bytes;
}

std::int64_t start_of(const RunFolder& folder) {
  try {
    return read_run(folder.run_file()).start_unix_ns;
  } catch (const Error&) {
    return base::modified_unix_ns(folder.run_file()).value_or(0);
  }
}

}  // namespace

void archive_previous_run(const RunFolder& folder, const HistoryLimits& limits) {
  if (!folder.previous().holds_run()) {
    return;
  }
  const fs::path place = history_of(folder) / time_in_name(start_of(folder.previous()));
  make_folder(history_of(folder));
  fs::remove_all(place);
  fs::rename(folder.previous().path(), place);

  std::size_t runs = 0;
  std::uintmax_t bytes = 0;
  for (const fs::path& run : folders_in_history(folder)) {
    if (is_named_by_time(run)) {
      ++runs;
      bytes += bytes_in(run);
      if (runs > limits.runs || bytes > limits.bytes) {
        fs::remove_all(run);
      }
    }
  }
}

std::vector<RunFolder> earlier_runs(const RunFolder& folder) {
  std::vector<fs::path> folders = folders_in_history(folder);
  std::ranges::stable_partition(folders, is_named_by_time);
  std::vector<RunFolder> runs{folder.previous()};
  for (fs::path& run : folders) {
    runs.emplace_back(std::move(run));
  }
  return runs;
}

}  // namespace pprofkit::run
