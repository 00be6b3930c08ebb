#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "workload/actions.hpp"

namespace pprofkit::cli {
namespace {

struct WorkloadArguments {
  std::filesystem::path plan;
  std::string mode = "cpu";
  std::string choosing = "no";
  std::vector<std::string> operands;
  workload::Request request;
};

int run_workload(WorkloadArguments& arguments) {
  const std::map<std::string, int (*)(const workload::Request&)> actions = {
      {"run", workload::run_action},           {"view", workload::view_action},
      {"open", workload::open_action},         {"diff", workload::diff_action},
      {"baseline", workload::baseline_action}, {"check", workload::check_action},
      {"choose", workload::choose_action}};
  const auto action = actions.find(arguments.operands.front());
  if (action == actions.end()) {
    throw UsageError("'" + arguments.operands.front() +
                     "' is not run, view, open, diff, baseline, check or choose");
  }
  if (arguments.plan.empty() || arguments.request.runs < 1) {
    throw UsageError("a --plan and at least one run are needed");
  }

  workload::Request& request = arguments.request;
  request.leaks = arguments.mode == "leaks";
  if (request.leaks && action->first != "run" && action->first != "view" && action->first != "check") {
    throw UsageError("the mode leaks is only for run, view and check");
  }
  request.mode = request.leaks ? run::Mode::mem : run::parse_mode(arguments.mode);
  request.choosing = arguments.choosing == "asked"     ? workload::Choosing::asked
                     : arguments.choosing == "implied" ? workload::Choosing::implied
                                                       : workload::Choosing::no;
  request.plan = workload::read_plan(arguments.plan);
  request.check_arguments.assign(arguments.operands.begin() + 1, arguments.operands.end());
  return action->second(request);
}

}  // namespace

Command workload_command() {
  auto arguments = std::make_shared<WorkloadArguments>();
  return {
      .name = "workload",
      .summary = "Run a workload for the CMake module",
      .description = "The pprof targets call this once the twin is built. It is private to the module.",
      .options =
          {{.name = "plan", .value_name = "FILE", .help = "The workload.", .target = &arguments->plan},
           {.name = "mode", .value_name = "MODE", .help = "What to record.", .target = &arguments->mode},
           {.name = "choosing",
            .value_name = "HOW",
            .help = "Whether functions are chosen automatically.",
            .target = &arguments->choosing,
            .choices = {"no", "implied", "asked"}},
           {.name = "runs",
            .value_name = "N",
            .help = "How many runs make a baseline or a check.",
            .target = &arguments->request.runs},
           {.name = "base",
            .value_name = "DIR",
            .help = "What a check compares with, in place of the workload's baseline.",
            .target = &arguments->request.bases}},
      .operands = {.usage = "run|view|open|diff|baseline|check|choose [-- CHECK_OPTION...]",
                   .target = &arguments->operands,
                   .at_least = 1},
      .examples = {{"What pprof-mem runs",
                    "pprofkit workload run --mode mem --plan pprof/_twin/profiling/app.plan"}},
      .run = [arguments] { return run_workload(*arguments); },
      .hidden = true,
  };
}

}  // namespace pprofkit::cli
