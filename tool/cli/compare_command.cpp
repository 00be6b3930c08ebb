#include <memory>

#include <fmt/core.h>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/environment.hpp"
#include "base/output.hpp"
#include "base/repeated_input.hpp"
#include "base/terminal.hpp"
#include "check/turns.hpp"
#include "cli/commands.hpp"
#include "cli/verdict_options.hpp"
#include "record/options.hpp"
#include "viewer/load.hpp"
#include "viewer/page.hpp"
#include "workload/lock.hpp"
#include "workload/recording.hpp"

namespace pprofkit::cli {
namespace {

namespace fs = std::filesystem;

struct CompareArguments {
  VerdictArguments verdict;
  check::Turns turns;
  std::vector<std::string> sides;
  std::vector<std::string> record_arguments;
  bool are_plans = false;
};

// A scratch folder, unless the user wants to keep the results.
class ResultsFolder {
 public:
  explicit ResultsFolder(const fs::path& wanted)
      : path_(fs::absolute(wanted.empty() ? "." : wanted)), is_kept_(!wanted.empty()) {
    if (!is_kept_) {
      std::string name = fs::temp_directory_path() / "pprofkit-compare-XXXXXX";
      if (mkdtemp(name.data()) == nullptr) {
        throw Error("cannot make a folder like " + printable(name) +
                    ". Set TMPDIR, or name a folder with --keep.");
      }
      path_ = name;
    }
    make_folder(path_);
  }
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;
  ~ResultsFolder() {
    if (std::error_code ignored; !is_kept_) {
      fs::remove_all(path_, ignored);
    }
  }

  const fs::path& path() const { return path_; }
  bool is_kept() const { return is_kept_; }

 private:
  fs::path path_;
  bool is_kept_;
};

// A rate that falls would add the same cost to both sides, and make each change look smaller.
workload::Plan plan_of(const CompareArguments& arguments, const std::string& side) {
  workload::Plan plan =
      arguments.are_plans
          ? workload::read_plan(side)
          : workload::Plan{.program = "/bin/sh", .args = {"-c", side}, .working_directory = "."};
  plan.is_quiet = true;
  plan.record_args.insert(plan.record_args.begin(),
                          fmt::format("--frequency={}", record::usual_frequency_hz));
  std::ranges::copy(arguments.record_arguments, std::back_inserter(plan.record_args));
  return plan;
}

void write_other_forms(const check::Comparison& comparison, const fs::path& folder) {
  base::write_output(folder / "comparison.md",
                     [&](std::ostream& out) { check::print_comparison_as_markdown(comparison, out); });
  base::write_output(folder / "comparison.json",
                     [&](std::ostream& out) { check::print_comparison_as_json(comparison, out); });
  const fs::path page = run::RunFolder(folder).page_file();
  write_file(page, viewer::make_report(viewer::load_document({.sources = {folder}})));
  base::print_note("the page is " + printable(page.string()) + ", beside comparison.md and comparison.json");
}

int run_compare(CompareArguments& arguments) {
  const std::array plans{plan_of(arguments, arguments.sides[0]), plan_of(arguments, arguments.sides[1])};
  std::optional<workload::WorkloadLock> lock;
  if (arguments.are_plans) {
    lock.emplace(plans[1].results_dir, plans[1].name);
  }
  check::Turns& turns = arguments.turns;
  turns.request = arguments.verdict.request;
  std::optional<run::Mode>& mode = turns.request.loading.mode;
  mode = mode.value_or(load::mode_for(turns.request.options.sample_index).value_or(run::Mode::cpu));

  const workload::HeldSignals signals;
  const ResultsFolder folder(turns.folder);
  base::RepeatedInput input;
  turns.folder = folder.path();
  turns.record = [&](bool is_new, const fs::path& run_folder) {
    input.rewind();
    const workload::Outcome outcome = workload::record_run(plans[is_new ? 1 : 0], *mode, run_folder);
    if (outcome.status != 0 && !outcome.interrupted) {
      throw Error(
          fmt::format("the {} version cannot be compared: {}", is_new ? "new" : "old", outcome.failure));
    }
    return !outcome.interrupted;
  };
  const check::Comparison comparison = check::compare_in_turns(turns);
  if (folder.is_kept()) {
    write_other_forms(comparison, folder.path());
  }
  return announce(comparison, arguments.verdict);
}

}  // namespace

Command compare_command() {
  auto arguments = std::make_shared<CompareArguments>();
  CompareArguments* const target = arguments.get();
  std::vector<Option> options{
      {.name = "mode",
       .short_name = 'm',
       .value_name = "MODE",
       .help =
           "What to compare: cpu for CPU time (the default), mem for the bytes allocated, wall for the "
           "time that passes, lock for the time spent waiting for locks, or trace for the CPU time of tasks.",
       .target =
           [target](const std::string& text) {
             target->verdict.request.loading.mode = run::parse_mode(text);
           },
       .choices = run::mode_names()},
      {.name = "time-limit",
       .value_name = "TIME",
       .help = "Stop after this long, but not before three pairs of runs. Default: 60s.",
       .target = positive_target(&arguments->turns.time_limit)},
      {.name = "heap-interval",
       .value_name = "SIZE",
       .help = "The average number of bytes between heap samples, or exact, as for record.",
       .target =
           [target](const std::string& text) {
             target->record_arguments.push_back("--heap-interval=" + text);
           },
       .choices = {"auto", "exact"}},
      {.name = "keep",
       .value_name = "DIR",
       .help = "Leave the profiles here, with the result as a page, as Markdown and as JSON.",
       .target = &arguments->turns.folder},
      // For the CMake module, whose sides are workloads.
      {.name = "plans", .target = &arguments->are_plans, .hidden = true}};
  add_verdict_options(options, arguments->verdict);
  return {
      .name = "compare",
      .summary = "Run two commands in turn, and tell which is faster and why",
      .description =
          "Each command is a line for /bin/sh, and its output is discarded. They run in shuffled pairs until "
          "the "
          "answer is clear or the time is up. The total is judged, and the functions explain it.\n"
          "Exits 0 if nothing regressed, 1 if something did, and 2 on an error.",
      .options = std::move(options),
      .operands = {.usage = "'OLD COMMAND' 'NEW COMMAND'",
                   .target = &arguments->sides,
                   .at_least = 2,
                   .at_most = 2},
      .examples = {{"Did my change help?", "pprofkit compare 'old/app big.json' 'new/app big.json'"},
                   {"Fail if it allocates 1% more, and keep a page",
                    "pprofkit compare --mode mem --max-increase 1% --keep result old/app new/app"}},
      .run = [arguments] { return run_compare(*arguments); },
  };
}

}  // namespace pprofkit::cli
