#include "record/output/output.hpp"

#include <cstdlib>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/terminal.hpp"
#include "run/folder.hpp"

namespace pprofkit::record {

namespace fs = std::filesystem;

Output::Output(const fs::path& wanted) : folder_(fs::absolute(wanted).lexically_normal()) {
  try {
    make_folder(folder_);
    AtomicFile(run::RunFolder(folder_).run_file()).write("{}");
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
    run::RunFolder(folder()).write(results.run, results.files, streamed_trace);
  } catch (const Error& error) {
    divert(error.what());
    run::RunFolder(folder()).write(results.run, results.files);
  }
}

fs::path Output::write_snapshot(const Results& results) {
  return run::RunFolder(folder()).write_snapshot(results.run, results.files).path();
}

}  // namespace pprofkit::record
