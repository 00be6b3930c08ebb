#include "check/check.hpp"

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/text.hpp>
#include <pprofkit/profile/units.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/paths.hpp"
#include "base/terminal.hpp"
#include "run/facts.hpp"

namespace pprofkit::check {
namespace {

constexpr const char* task_label = "task";

std::string label_group(const std::string& key) {
  return "label " + key;
}

// A run that ended early costs less, which must not pass for an improvement.
void check_ending(const std::string& source, const run::Run& run) {
  constexpr std::array crashes{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE};
  const std::string unfinished = ", so it may not have done all its work";
  if (run.exit_code.value_or(0) != 0) {
    base::print_warning(load::public_name(source) + ": the program failed with status " +
                        std::to_string(*run.exit_code) + unfinished);
  }
  // These two are how a server is stopped.
  if (!run.exit_signal || *run.exit_signal == SIGTERM || *run.exit_signal == SIGINT) {
    return;
  }
  const char* const name = sigabbrev_np(*run.exit_signal);
  const std::string signal =
      name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(*run.exit_signal);
  if (std::ranges::find(crashes, *run.exit_signal) != crashes.end()) {
    throw Error(load::public_name(source) + ": the program crashed with " + signal +
                ", so its cost cannot be compared; fix the crash and record again");
  }
  base::print_warning(load::public_name(source) + ": the program was killed by " + signal + unfinished);
}

class RunReader {
 public:
  explicit RunReader(const Request& request) : request_(request), loading_(request.loading), by_(request.by) {
    // Or a caller could be taken for a signal handler in one run only, and seem new in the other.
    loading_.parsing.keep_callers = true;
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
                  std::ranges::all_of(request.after, has_run_file) &&
                  request.options.filters.active().empty();
    if (by_.is_empty()) {
      const bool is_trace = loading_.mode == run::Mode::trace && has_meters_;
      by_ = {.total = true, .functions = !is_trace, .tasks = is_trace};
    }
    if (by_.tasks && !has_meters_) {
      by_.labels.emplace_back(task_label);
    }
  }

  const Breakdown& by() const { return by_; }

  std::vector<Measurement> read(const std::vector<std::string>& sources) {
    std::vector<Measurement> runs;
    for (const std::string& source : sources) {
      const auto run_file = run::find_run_file(source, loading_.mode);
      const run::Run run = run_file ? run::read_run(*run_file) : run::Run{};
      check_ending(source, run);
      const bool needs_samples =
          loading_.mode != run::Mode::trace || !has_meters_ || by_.functions || !by_.labels.empty();
      run::Mode mode = run::Mode::cpu;
      Measurement& measurement =
          runs.emplace_back(needs_samples ? measure_profile(source, mode) : Measurement{});
      if (!has_meters_) {
        continue;
      }
      if (!needs_samples) {
        measurement = {.type = {"cpu", "nanoseconds"},
                       .is_sampled = false,
                       .total = {static_cast<double>(run.totals.process_cpu_ns)}};
      }
      if (by_.tasks) {
        measurement.groups[task_call_group] = task_costs(run, mode);
      }
    }
    return runs;
  }

  // A gate that looks at nothing would always pass.
  void require_something_compared(const std::vector<Measurement>& before,
                                  const std::vector<Measurement>& after) const {
    const auto is_anywhere = [&](const std::string& group) {
      const auto has_rows = [&](const Measurement& run) { return !run.groups.at(group).empty(); };
      return std::ranges::any_of(before, has_rows) || std::ranges::any_of(after, has_rows);
    };
    for (const std::string& key : by_.labels) {
      if (!is_anywhere(label_group(key))) {
        throw Error("no sample has the label \"" + printable(key) +
                    "\"; pprofkit report --tags lists the labels");
      }
    }
    if (request_.by.tasks && has_meters_ && !is_anywhere(task_call_group)) {
      throw Error(
          "--by task: the runs have no tasks; mark them with pprofkit::Task, or TASKS in profiling_add");
    }
    if (!request_.options.filters.active().empty() && !some_sample_passed_) {
      throw Error(
          "the filters leave no sample in any run, so there is nothing to compare; check their patterns");
    }
  }

 private:
  Measurement measure_profile(const std::string& source, run::Mode& mode) {
    load::Loaded loaded = load::load_profiles({source}, loading_);
    const analysis::View view = analysis::make_view(std::move(loaded.profile), request_.options);
    for (const std::string& warning : loaded.warnings) {
      base::print_warning(warning);
    }
    for (const std::string& warning : view.warnings) {
      base::print_warning(load::public_name(source) + ": " + warning);
    }
    some_sample_passed_ = some_sample_passed_ || !view.profile.samples.empty();
    mode = run::mode_of(view.profile).value_or(run::Mode::cpu);

    const Measurer measurer(view);
    Measurement measurement{view.type(), measurer.is_sampled(),
                            static_cast<double>(view.profile.duration_nanos), measurer.total()};
    if (measurement.duration_ns == 0 && view.type().type == "cpu") {
      measurement.duration_ns =
          measurement.total.value * profile::conversion_factor(view.type().unit, "ns").value_or(0);
    }
    if (by_.functions) {
      measurer.by_function(measurement.groups[own_group], measurement.groups[with_callees_group]);
    }
    for (const std::string& key : by_.labels) {
      measurement.groups[label_group(key)] = measurer.by_label(key);
    }
    return measurement;
  }

  const Request& request_;
  load::LoadOptions loading_;
  Breakdown by_;
  // Every run has a run.json, and no filter is on: its exact figures cannot be filtered.
  bool has_meters_ = false;
  bool some_sample_passed_ = false;
};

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

Comparison judge(const Request& request) {
  RunReader reader(request);
  std::vector<Measurement> before = reader.read(request.before);
  std::vector<Measurement> after = reader.read(request.after);
  reader.require_something_compared(before, after);
  Limits limits = request.limits;
  limits.judge_total = reader.by().total;
  return compare(std::move(before), std::move(after), limits);
}

}  // namespace pprofkit::check
