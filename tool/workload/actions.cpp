#include "workload/actions.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/terminal.hpp"
#include "report/run_summary.hpp"
#include "run/facts.hpp"
#include "run/folder.hpp"
#include "workload/baseline.hpp"
#include "workload/invocation.hpp"
#include "workload/lock.hpp"
#include "workload/recording.hpp"

namespace pprofkit::workload {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

run::RunFolder run_folder(const Request& request) {
  return request.leaks ? run::RunFolder(request.plan.results_dir / "leaks")
                       : run::RunFolder(request.plan.results_dir).of_mode(request.mode);
}

Plan plan_to_record(const Request& request) {
  Plan plan = request.plan;
  if (request.leaks) {
    plan.record_args.emplace_back("--leaks");
  }
  if (request.leaks && !plan.suppressions.empty()) {
    plan.record_args.insert(plan.record_args.end(), {"--suppressions", plan.suppressions});
  }
  return plan;
}

std::string target_name(const Request& request, std::string_view prefix) {
  return fmt::format("{}-{}-{}", prefix, run::mode_name(request.mode), request.plan.name);
}

int run_pprofkit(std::vector<std::string> arguments) {
  std::cout.flush();
  arguments.insert(arguments.begin(), base::own_executable());
  return base::run_process({.arguments = std::move(arguments),
                            .output = base::Stream::inherit,
                            .errors = base::Stream::inherit})
      .status;
}

int status_of(const Outcome& outcome) {
  if (outcome.status != 0) {
    std::cout.flush();
    base::print_note(outcome.failure);
  }
  return outcome.status;
}

// Records into the run folder and writes its page. Returns whether there is a new run.
bool record_and_keep(const Request& request, Outcome& outcome) {
  const run::RunFolder folder = run_folder(request);
  const run::RunFolder staging(request.plan.results_dir /
                               fmt::format(".{}.new", folder.path().filename().string()));
  if (staging.holds_run()) {
    folder.replace_with(staging, request.mode);
  }
  outcome = record_run(plan_to_record(request), request.mode, staging.path());
  if (!staging.holds_run()) {
    fs::remove_all(staging.path());
    return false;
  }
  folder.replace_with(staging, request.mode);

  const bool has_page = run_pprofkit({"report", "--html", "-o", folder.page_file(), folder.path()}) == 0;
  if (outcome.status != 0) {
    outcome.failure += "; its profile is in " + folder.path().string();
  } else if (!has_page) {
    outcome.status = 2;
    outcome.failure = "report.html could not be written; the profile is in " + folder.path().string();
  }
  return true;
}

// A run is not lost for want of a choice.
std::string choose_from_run(const Request& request) {
  try {
    return update_choice(request.plan, request.choosing, request.mode, run_folder(request));
  } catch (const Error& error) {
    base::print_warning(std::string("no functions could be chosen from this run: ") + error.what());
    return "";
  }
}

int record_and_summarize(const Request& request) {
  const WorkloadLock lock(request.plan.results_dir, request.plan.name);
  Outcome outcome;
  if (record_and_keep(request, outcome)) {
    report::print_run_summary(run_folder(request).path(), std::cout);
    if (const fs::path page = run_folder(request).page_file(); fs::exists(page)) {
      std::cout << base::styled(std::cout, base::Style::bold, "Page   ") << page.string() << '\n';
    }
    std::cout << choose_from_run(request);
  }
  return status_of(outcome);
}

// On a terminal this process becomes the viewer.
int show_page(const run::RunFolder& folder) {
  std::cout.flush();
  if (base::is_terminal(std::cout)) {
    const fs::path program = base::own_executable();
    ::execl(program.c_str(), program.c_str(), "view", folder.path().c_str(), nullptr);
    throw Error("cannot run " + program.string());
  }
  if (!fs::exists(folder.page_file())) {
    return run_pprofkit({"view", folder.path()});
  }
  // On a line of its own, for scripts.
  std::cout << folder.page_file().string() << '\n';
  return 0;
}

bool has_same_command(const Plan& plan, const run::RunFolder& folder) {
  try {
    return run::read_run(folder.run_file()).command == invocation_of(plan).program.arguments;
  } catch (const Error&) {
    // Recording again replaces a damaged run, and reports a workload that cannot start.
    return false;
  }
}

// Whether the last run is of the program and arguments as they are now, and came after the baseline.
bool last_run_is_current(const Request& request, const Paths& baseline) {
  const run::RunFolder folder = run_folder(request);
  if (!folder.holds_run() || std::getenv("PROFILING_ARGS") != nullptr ||
      !has_same_command(request.plan, folder)) {
    return false;
  }
  Paths earlier = baseline;
  earlier.push_back(request.plan.file);
  earlier.insert(earlier.end(), request.plan.binaries.begin(), request.plan.binaries.end());
  const auto recorded = fs::last_write_time(folder.run_file());
  return std::ranges::none_of(earlier, [recorded](const fs::path& path) {
    return fs::exists(path) && fs::last_write_time(path) > recorded;
  });
}

int compare(const Request& request, const Paths& bases, const Paths& runs,
            std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"check", "--mode", std::string(run::mode_name(request.mode))});
  for (const fs::path& base : bases) {
    arguments.insert(arguments.end(), {"--base", base});
  }
  arguments.insert(arguments.end(), runs.begin(), runs.end());
  return run_pprofkit(std::move(arguments));
}

int save_baseline(const Request& request) {
  const fs::path folder = request.plan.baseline / run::mode_name(request.mode);
  const int status = status_of(record_series(request.plan, request.mode, request.runs, folder));
  if (status == 0) {
    std::cout << "The baseline is saved in " << folder.string() << '\n';
  }
  return status;
}

// The status of `record --fail-on-leaks` would not do: that of a server which was stopped takes its place.
Outcome judge_leaks(const Request& request) {
  const run::Run run = run::read_run(run_folder(request).run_file());
  const std::optional<run::Leaks> leaks = run.memory ? run.memory->leaks : std::nullopt;
  if (leaks && leaks->objects > 0) {
    return {1,
            request.plan.name + " leaks memory. Fix the leaks above, or list them in its SUPPRESSIONS file"};
  }
  if (!leaks || !run::caveats(run, "leaks").empty()) {
    return {2, "the leaks of " + request.plan.name + " could not be checked; the warnings above say why"};
  }
  return {};
}

Paths required_runs(const Request& request, const Paths& places) {
  Paths runs;
  for (const fs::path& place : places) {
    const Paths found = runs_at(place, request.mode);
    if (found.empty()) {
      throw Error(fmt::format("there is no {} baseline in {}. The target {} saves one in {}.",
                              run::mode_name(request.mode), place.string(),
                              target_name(request, "pprof-baseline"), request.plan.baseline.string()));
    }
    runs.insert(runs.end(), found.begin(), found.end());
  }
  return runs;
}

}  // namespace

int run_action(const Request& request) {
  return record_and_summarize(request);
}

int view_action(const Request& request) {
  const int status = record_and_summarize(request);
  return status != 0 ? status : show_page(run_folder(request));
}

int open_action(const Request& request) {
  return show_page(run_folder(request));
}

int diff_action(const Request& request) {
  const WorkloadLock lock(request.plan.results_dir, request.plan.name);
  const run::RunFolder folder = run_folder(request);
  Paths bases = runs_at(request.plan.baseline, request.mode);

  if (!last_run_is_current(request, bases) || (bases.empty() && !folder.previous().holds_run())) {
    Outcome outcome;
    if (record_and_keep(request, outcome)) {
      std::cout << choose_from_run(request);
    }
    if (outcome.status != 0) {
      return status_of(outcome);
    }
  } else {
    std::cout << "Nothing was rebuilt since the last run, so it is used; " << target_name(request, "pprof")
              << " records a new one.\n";
  }

  if (!bases.empty()) {
    std::cout << "Comparing with the baseline in " << request.plan.baseline.string() << '\n';
  } else if (folder.previous().holds_run()) {
    std::cout << "Comparing with the run before\n";
    bases = {folder.previous().path()};
  } else {
    std::cout
        << "This is the first run, so there is nothing to compare it with. Change the program and build "
        << target_name(request, "pprof-diff") << " again.\n";
    return 0;
  }
  return compare(request, bases, {folder.path()}, {"--no-fail"});
}

int baseline_action(const Request& request) {
  const WorkloadLock lock(request.plan.results_dir, request.plan.name);
  return save_baseline(request);
}

int choose_action(const Request& request) {
  const WorkloadLock lock(request.plan.results_dir, request.plan.name);
  if (fs::exists(choice_file(request.plan))) {
    return 0;
  }
  base::print_note("FUNCTIONS auto has no profile to choose from, so the workload first runs in cpu mode");
  Outcome outcome;
  if (!record_and_keep(request, outcome)) {
    return status_of(outcome);
  }
  // A program that fails is still traced, and its failure is reported then.
  choose_from_run(request);
  return 0;
}

int check_action(const Request& request) {
  if (request.leaks) {
    const int status = record_and_summarize(request);
    return status != 0 ? status : status_of(judge_leaks(request));
  }
  const Plan& plan = request.plan;
  const WorkloadLock lock(plan.results_dir, plan.name);

  // A baseline that the project names must exist: starting it afresh would hide a regression.
  const bool is_local = request.bases.empty() && plan.baseline == plan.results_dir / "baseline";
  if (is_local && runs_at(plan.baseline, request.mode).empty()) {
    const int status = save_baseline(request);
    if (status == 0) {
      std::cout << "pprofkit: skipped: there was no baseline, so these runs became it\n";
    }
    return status;
  }

  const Paths bases = required_runs(request, request.bases.empty() ? Paths{plan.baseline} : request.bases);
  const fs::path series = plan.results_dir / "check" / run::mode_name(request.mode);
  const int status = status_of(record_series(plan, request.mode, request.runs, series));
  return status != 0 ? status
                     : compare(request, bases, runs_at(series, request.mode), request.check_arguments);
}

}  // namespace pprofkit::workload
