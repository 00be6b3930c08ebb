#include "check/check.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <cstring>

#include "analysis/hot_spot.hpp"
#include "base/paths.hpp"
#include "base/terminal.hpp"
#include "check/benchmarks.hpp"
#include "check/refusal.hpp"
#include "load/restarts.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::check {
namespace {

constexpr const char* task_label = "task";

std::string label_group(const std::string& key) {
  return "label " + key;
}

// How the program ended, unless it did so as it should. Throws Error for a crash.
std::string failure_of(const std::string& source, const run::Run& run) {
  constexpr std::array crashes{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE};
  const std::string unfinished = ", so it may not have done all its work";
  if (run.exit_code.value_or(0) != 0) {
    return load::public_name(source) + ": the program failed with status " + std::to_string(*run.exit_code) +
           unfinished;
  }
  // These two are how a server is stopped.
  if (!run.exit_signal || *run.exit_signal == SIGTERM || *run.exit_signal == SIGINT) {
    return "";
  }
  const char* const name = sigabbrev_np(*run.exit_signal);
  const std::string signal =
      name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(*run.exit_signal);
  if (std::ranges::find(crashes, *run.exit_signal) != crashes.end()) {
    throw Error(load::public_name(source) + ": the program crashed with " + signal +
                ", so its cost cannot be compared; fix the crash and record again");
  }
  return load::public_name(source) + ": the program was killed by " + signal + unfinished;
}

double calls_of(const std::string& name, const run::Run& run, const std::string& source) {
  const auto task = std::ranges::find(run.tasks, name, &run::Task::name);
  if (task == run.tasks.end() || task->count <= 0 || task->iterations) {
    throw Error("--per: " + load::public_name(source) + " has no calls of the task \"" + printable(name) +
                "\"; pprofkit report --tasks lists them");
  }
  if (run::has_fact(run, "earlier_tasks_missing") || run::has_fact(run, "tasks_of_longer_time")) {
    throw Error(
        "--per: the tasks of " + load::public_name(source) +
        " were counted over another time than its intervals; name its cpu.pprof or mem.pprof instead");
  }
  return static_cast<double>(task->count);
}

double fast_overhead_of(const run::Run& run) {
  constexpr double most_ns_for_a_sample = 40'000;
  return most_ns_for_a_sample * static_cast<double>(run.totals.fast_samples) /
         std::max(static_cast<double>(run.totals.cpu_ns), 1.0);
}

}  // namespace

void Breakdown::add(const std::string& name) {
  constexpr std::string_view label_prefix = "label:";
  if (name == "total") {
    total = true;
  } else if (name == "function" || name == "functions") {
    functions = true;
  } else if (name == "task" || name == "tasks") {
    tasks = true;
  } else if (name.size() > label_prefix.size() &&
             (name.starts_with(label_prefix) || name.starts_with("label="))) {
    labels.push_back(name.substr(label_prefix.size()));
  } else {
    throw Error("expected total, function, task or label:KEY, but found \"" + printable(name) + "\"");
  }
}

Judge::Judge(const Request& request) : request_(request), loading_(request.loading), by_(request.by) {
  // Or a caller could be taken for a signal handler in one run only, and seem new in the other.
  loading_.parsing.keep_callers = true;
  loading_.keeps_base_apart = true;
  if (!loading_.mode) {
    loading_.mode = load::mode_for(request.options.sample_index);
  }
  if (!loading_.mode && base::is_folder(request.after[0])) {
    loading_.mode = run::RunFolder(request.after[0]).find(std::nullopt).mode;
  }
  const auto has_run_file = [&](const std::string& source) {
    return run::find_run_file(source, loading_.mode).has_value();
  };
  has_meters_ = std::ranges::all_of(request.before, has_run_file) &&
                std::ranges::all_of(request.after, has_run_file) && request.options.active_filters().empty();
  if (by_.is_empty()) {
    const bool is_trace = loading_.mode == run::Mode::trace && has_meters_;
    by_ = {.total = true, .functions = !is_trace, .tasks = is_trace};
  }
  if (by_.tasks && !has_meters_) {
    by_.labels.emplace_back(task_label);
  }
}

// Of many pairs, each run would say the same with other figures.
void Judge::warn(const std::string& warning) {
  std::string gist = warning;
  std::erase_if(gist,
                [&](char letter) { return request_.limits.misses && std::isalpha(letter & 0xff) == 0; });
  if (!warning.empty() && warnings_.insert(gist).second) {
    base::print_warning(warning);
  }
}

Measurement Judge::read(const std::string& source, bool is_old) {
  run::Run run = load::read_run_of(source, loading_.mode, loading_.range).value_or(run::Run{});
  const std::string failure = failure_of(source, run);
  warn(failure);
  const bool needs_samples =
      loading_.mode != run::Mode::trace || !has_meters_ || by_.functions || !by_.labels.empty();
  Measurement measurement = needs_samples
                                ? measure_profile(source, run, is_old)
                                : Measurement{.type = {"cpu", "nanoseconds"},
                                              .is_sampled = false,
                                              .total = {static_cast<double>(run.totals.process_cpu_ns)}};
  measurement.failure = failure;
  const run::SampleType type = run::describe_sample_type(measurement.type.type);
  const run::Mode mode = type.mode.value_or(loading_.mode.value_or(run::Mode::cpu));
  // A later run in another mode leaves this one's profile, and replaces run.json.
  if (!run.modes.empty() &&
      std::ranges::count(run.modes, mode) + std::ranges::count(run.modes, loading_.mode) == 0) {
    run = {};
  }
  // A task's bytes come from the hooks that the heap's samples do.
  if (by_.total || by_.functions || !by_.labels.empty() || run::has_fact(run, "heap_not_seen")) {
    measurement.losses = losses_of(run, run::mode_name(mode), load::public_name(source));
  }
  if (!type.figure.empty() && measurement.losses.empty()) {
    measurement.losses = losses_of(run, type.figure, load::public_name(source));
  }
  add_meters(run, measurement);
  if (!request_.per_task.empty() || by_.tasks || measurement.runs_benchmarks) {
    std::ranges::move(losses_of(run, "tasks", load::public_name(source)),
                      std::back_inserter(measurement.losses));
  }
  // Waiting threads add up to more than the time that the user waits.
  if (request_.limits.misses && mode == run::Mode::wall && has_meters_) {
    measurement.total = {static_cast<double>(run.duration_ns)};
  }
  measurement.fast_overhead = mode == run::Mode::mem ? 0 : fast_overhead_of(run);
  if (!request_.per_task.empty()) {
    measurement.scale(1 / calls_of(request_.per_task, run, source));
  } else if (run.runs.size() > 1 && type.kind != run::Kind::peak) {
    measurement.scale(1 / static_cast<double>(run.runs.size()));
  }
  measurement.duration_ns /= static_cast<double>(std::max<std::size_t>(run.runs.size(), 1));
  return measurement;
}

Measurement Judge::measure_profile(const std::string& source, const run::Run& run, bool is_old) {
  load::Loaded loaded = load::load_profiles({source}, loading_);
  if (loaded.base && !request_.is_differential) {
    load::refuse_differential(source);
  }
  if (loaded.base && is_old) {
    loaded.profile = std::move(*loaded.base);
  }
  if (is_old) {
    names_.add_old(loaded.profile);
  } else if (names_.adapt_new(loaded.profile) && by_.functions) {
    warn(
        "the old runs lack some names that the new ones have, so those functions are compared as the old "
        "runs had them. Record the baseline again to compare them by name");
  }
  analysis::Options options = request_.options;
  options.foretells = true;
  const analysis::View view = analysis::make_view(std::move(loaded.profile), std::move(options));
  for (const std::string& warning : loaded.warnings) {
    warn(warning);
  }
  for (const std::string& warning : view.warnings) {
    warn(load::public_name(source) + ": " + warning);
  }
  some_sample_passed_ = some_sample_passed_ || !view.profile.samples.empty();
  Measurement measurement = measure_total(view);
  if (by_.functions) {
    measure_functions(view, measurement);
    measurement.libraries = analysis::Ownership(view, analysis::OwnCode(run)).libraries();
  }
  for (const std::string& key : by_.labels) {
    measurement.groups[label_group(key)] = measure_label(view, key);
  }
  return measurement;
}

void Judge::add_meters(const run::Run& run, Measurement& measurement) const {
  const run::Mode mode = run::describe_sample_type(measurement.type.type).mode.value_or(run::Mode::cpu);
  for (const run::Task& task : run.tasks) {
    if (task.iterations) {
      measurement.runs_benchmarks = true;
      measurement.iterations[task.name] = *task.iterations / std::max<std::int64_t>(std::ssize(run.runs), 1);
    }
    if (has_meters_ && task.count > 0 && (task.iterations ? mode != run::Mode::mem : by_.tasks)) {
      measurement.groups[task.iterations ? iteration_group : task_call_group][task.name] =
          measure_task(task, mode);
    }
  }
}

// A gate that looks at nothing would always pass.
void Judge::require_something_compared() const {
  const auto is_anywhere = [&](const std::string& group) {
    const auto has_rows = [&](const Measurement& run) {
      return run.groups.contains(group) && !run.groups.at(group).empty();
    };
    return std::ranges::any_of(before_, has_rows) || std::ranges::any_of(after_, has_rows);
  };
  for (const std::string& key : by_.labels) {
    if (!is_anywhere(label_group(key))) {
      throw Error("no sample has the label \"" + printable(key) +
                  "\"; pprofkit report --tags lists the labels");
    }
  }
  if (request_.by.tasks && has_meters_ && !is_anywhere(task_call_group) && !is_anywhere(iteration_group)) {
    throw Error(
        "--by task: the runs have no tasks; mark them with pprofkit::Task, or TASKS in profiling_add");
  }
  if (!request_.options.active_filters().empty() && !some_sample_passed_) {
    throw Error(
        "the filters leave no sample in any run, so there is nothing to compare; check their patterns");
  }
}

Comparison Judge::compare(std::optional<double> misses) const {
  std::vector<Measurement> before = before_;
  std::vector<Measurement> after = after_;
  Limits limits = request_.limits;
  const bool is_by_iteration =
      !limits.normalize && request_.per_task.empty() && reduce_to_iterations(before, after);
  if (!is_by_iteration) {
    require_something_compared();
  }
  limits.misses = misses;
  limits.judge_total = by_.total && !is_by_iteration;
  limits.judge_parts = !misses || !request_.by.is_empty();
  Comparison comparison = check::compare(before, after, limits);
  if (is_by_iteration) {
    comparison.per = "one iteration of each benchmark";
  } else if (!request_.per_task.empty()) {
    comparison.per = "one call of " + request_.per_task;
  }
  refuse_if_in_doubt(comparison, before, after);
  return comparison;
}

Comparison judge(const Request& request) {
  Judge judge(request);
  for (const std::string& source : request.before) {
    judge.add_before(source);
  }
  for (const std::string& source : request.after) {
    judge.add_after(source);
  }
  return judge.compare();
}

}  // namespace pprofkit::check
