#include "workload/recording.hpp"

#include <iostream>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "run/folder.hpp"
#include "workload/invocation.hpp"
#include "workload/json_inputs.hpp"
#include "workload/listening.hpp"

namespace pprofkit::workload {
namespace {

namespace fs = std::filesystem;

base::Command recorder_command(const Plan& plan, run::Mode mode, const fs::path& folder,
                               const base::Command& program) {
  std::vector<std::string> words = {base::own_executable(), "record", "--quiet", "-o", folder};
  words.insert(words.end(), {"--mode", std::string(run::mode_name(mode)), "--workload", plan.name});
  // Asking for it is what makes a single Ctrl-C end a program that ignores it.
  words.insert(words.end(), {"--grace", base::environment_variable("PPROFKIT_GRACE").value_or("5")});
  if (plan.during) {
    words.emplace_back("--during");
  }
  if (!plan.engine.empty()) {
    words.insert(words.end(), {"--engine", plan.engine});
  }
  // Otherwise the time counts from when the program is ready, which the supervisor knows.
  if (plan.duration && plan.load.empty() && !plan.ready_port) {
    words.insert(words.end(), {"--duration", fmt::format("{}ns", plan.duration->count())});
  }
  for (const std::string& root : plan.source_roots) {
    words.insert(words.end(), {"--source-root", root});
  }
  words.insert(words.end(), plan.record_args.begin(), plan.record_args.end());
  words.emplace_back("--");

  base::Command recorder = program;
  recorder.arguments.insert(recorder.arguments.begin(), words.begin(), words.end());
  return recorder;
}

void run_fixture(const std::optional<base::Command>& command, const std::string& test) {
  if (!command) {
    return;
  }
  const base::ProcessResult result = base::run_process(*command);
  if (result.status != 0) {
    throw Error(fmt::format(
        "a fixture of the test '{}' failed. If its program is a target, name it in DEPENDS.\n{}{}", test,
        result.output, result.errors));
  }
}

void complete_run_file(const Plan& plan, const fs::path& file) {
  if (plan.is_quiet) {
    return;
  }
  run::Run run = run::read_run(file);
  add_instrumenter_report(plan.probes_file, run);
  run::write_run(run, file);
}

// What follows a run must not cost it its profile.
template <typename Step>
void warn_on_failure(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    base::print_warning(error.what());
  }
}

}  // namespace

Outcome record_run(const Plan& plan, run::Mode mode, const fs::path& folder) {
  const Invocation invocation = invocation_of(plan);
  if (plan.ready_port && port_is_open(*plan.ready_port)) {
    throw Error(
        fmt::format("READY_PORT {} is already in use, so the load would reach another program. "
                    "Stop that one, or choose another port.",
                    *plan.ready_port));
  }
  fs::remove_all(folder);
  make_folder(folder);
  run_fixture(invocation.setup, plan.test);

  std::cout.flush();
  if (!plan.is_quiet) {
    base::print_note(fmt::format("recording {}: {}", run::mode_name(mode),
                                 base::shell_join(invocation.program.arguments)));
  }
  const HeldSignals signals;
  Outcome outcome =
      supervise(plan, recorder_command(plan, mode, folder, invocation.program), invocation.load, signals);

  if (const run::RunFolder recorded(folder); recorded.holds_run()) {
    warn_on_failure([&] { complete_run_file(plan, recorded.run_file()); });
  } else {
    outcome.status = outcome.status != 0 ? outcome.status : 2;
    outcome.failure += outcome.failure.empty() ? "" : "; ";
    outcome.failure += "nothing was recorded, and the earlier results are as they were";
  }
  warn_on_failure([&] { run_fixture(invocation.cleanup, plan.test); });
  return outcome;
}

}  // namespace pprofkit::workload
