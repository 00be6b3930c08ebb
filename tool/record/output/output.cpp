#include "record/output/output.hpp"

#include <cstdlib>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/environment.hpp"
#include "base/terminal.hpp"
#include "run/fact_kinds.hpp"
#include "run/folder.hpp"

namespace pprofkit::record {

namespace fs = std::filesystem;

Output::Output(const fs::path& wanted) : folder_(fs::absolute(wanted).lexically_normal()) {
  try {
    make_folder(folder_);
    run::RunFolder(folder_).remove_leftovers();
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

void Output::write_in_place(const Results& results) const {
  const run::RunFolder target(folder());
  const std::function<void()> place_trace = [&] {
    results.streamed_trace->publish(target.data_file(run::Mode::trace));
  };
  target.write(results.run, results.files, results.streamed_trace != nullptr ? place_trace : nullptr);
}

void Output::write(const Results& results) {
  try {
    // A trace that has filled the disk makes room for the files that say so, unless they would replace a
    // whole run.
    if (run::has_fact(results.run, "trace_not_written") &&
        (results.streamed_trace->is_published() || !run::RunFolder(folder()).holds_run())) {
      constexpr std::int64_t bytes_of_rounding = 64 << 10;
      std::int64_t needed = std::ssize(run::to_json(results.run)) + bytes_of_rounding;
      for (const auto& [name, bytes] : results.files) {
        needed += std::ssize(bytes);
      }
      results.streamed_trace->give_back(needed);
    }
    write_in_place(results);
  } catch (const Error& error) {
    divert(error.what());
    write_in_place(results);
  }
}

fs::path Output::write_snapshot(const Results& results) {
  return run::RunFolder(folder()).write_snapshot(results.run, results.files).path();
}

}  // namespace pprofkit::record
