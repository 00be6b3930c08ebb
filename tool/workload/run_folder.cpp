#include "workload/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <vector>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/terminal.hpp"

namespace pprofkit::workload {
namespace {

namespace fs = std::filesystem;

void move_if_present(const fs::path& name, const fs::path& from, const fs::path& to) {
  if (fs::exists(from / name)) {
    fs::rename(from / name, to / name);
  }
}

void retire_run(const fs::path& folder, run::Mode mode) {
  const fs::path previous = folder / "previous";
  make_folder(previous);
  fs::remove(previous / "run.json");
  if (fs::exists(folder / run::data_file_name(mode))) {
    fs::remove(previous / "report.html");
  }
  // RECORD_ARGS can add modes.
  for (const run::Mode any : {run::Mode::cpu, run::Mode::mem, run::Mode::trace, run::Mode::wall}) {
    move_if_present(run::data_file_name(any), folder, previous);
  }
  move_if_present("report.html", folder, previous);
  move_if_present("run.json", folder, previous);
}

}  // namespace

bool holds_run(const fs::path& folder) {
  return fs::exists(folder / "run.json");
}

void promote_run(const fs::path& staging, const fs::path& folder, run::Mode mode) {
  make_folder(folder);
  if (holds_run(folder)) {
    retire_run(folder, mode);
  }
  const std::vector<fs::path> files(fs::directory_iterator(staging), {});
  for (const fs::path& file : files) {
    if (file.filename() != "run.json") {
      fs::rename(file, folder / file.filename());
    }
  }
  fs::rename(staging / "run.json", folder / "run.json");
  fs::remove(staging);
}

WorkloadLock::WorkloadLock(const fs::path& results_dir, const std::string& name) {
  make_folder(results_dir);
  const fs::path file = results_dir / ".lock";
  descriptor_ = ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    const int error = errno;
    throw Error("cannot write " + file.string() + ": " + std::generic_category().message(error));
  }
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    base::print_note("waiting for another run of " + name);
    ::flock(descriptor_, LOCK_EX);
  }
}

WorkloadLock::~WorkloadLock() {
  ::close(descriptor_);
}

}  // namespace pprofkit::workload
