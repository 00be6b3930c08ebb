#include "record/output/output.hpp"

#include <cstdlib>
#include <list>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/terminal.hpp"
#include "run/continuous.hpp"

namespace pprofkit::record {
namespace {

namespace fs = std::filesystem;

void write_together(const fs::path& folder, const Results& results, AtomicFile* streamed_trace) {
  make_folder(folder);
  std::list<AtomicFile> files;
  for (const auto& [mode, bytes] : results.files) {
    files.emplace_back(folder / run::data_file_name(mode)).write(bytes);
  }
  run::Run run = results.run;
  if (streamed_trace == nullptr && !results.files.contains(run::Mode::trace)) {
    std::erase(run.modes, run::Mode::trace);
  }
  files.emplace_back(folder / "run.json").write(run::to_json(run));
  if (streamed_trace != nullptr) {
    streamed_trace->commit();
  }
  for (AtomicFile& file : files) {
    file.commit();
  }
}

// snapshot-20261225T073300.000Z
std::string snapshot_name(std::int64_t unix_ns) {
  const std::string stem = fs::path(run::interval_file_name(run::Mode::cpu, unix_ns)).stem();
  return "snapshot" + stem.substr(stem.find('-'));
}

}  // namespace

Output::Output(const fs::path& wanted) : folder_(fs::absolute(wanted).lexically_normal()) {
  try {
    make_folder(folder_);
    AtomicFile(folder_ / "run.json").write("{}");
  } catch (const Error& error) {
    divert(error.what());
  }
}

fs::path Output::folder() const {
  const std::lock_guard lock(mutex_);
  return folder_;
}

bool Output::was_diverted() const {
  const std::lock_guard lock(mutex_);
  return diverted_;
}

void Output::divert(const std::string& cause) {
  std::string name = base::environment_variable("TMPDIR").value_or("/tmp") + "/pprofkit-XXXXXX";
  const std::lock_guard lock(mutex_);
  if (diverted_ || mkdtemp(name.data()) == nullptr) {
    throw Error(cause + ". Choose another folder with -o or PPROFKIT_OUTPUT.");
  }
  folder_ = name;
  diverted_ = true;
  base::print_warning(fmt::format("{}. The results go to {} instead.", cause, name));
}

void Output::write(const Results& results, AtomicFile* streamed_trace) {
  try {
    write_together(folder(), results, streamed_trace);
  } catch (const Error& error) {
    divert(error.what());
    write_together(folder(), results, nullptr);
  }
}

fs::path Output::write_snapshot(const Results& results) {
  const fs::path name = snapshot_name(results.run.start_unix_ns + results.run.duration_ns);
  const fs::path unfinished = folder() / ("." + name.string());
  std::error_code error;
  try {
    write_together(unfinished, results, nullptr);
  } catch (const Error&) {
    fs::remove_all(unfinished, error);
    throw;
  }
  fs::rename(unfinished, folder() / name, error);
  if (error) {
    throw Error(fmt::format("cannot rename {}: {}", unfinished.string(), error.message()));
  }
  return folder() / name;
}

}  // namespace pprofkit::record
