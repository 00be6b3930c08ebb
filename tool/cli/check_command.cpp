#include <memory>

#include "cli/commands.hpp"
#include "cli/profile_options.hpp"
#include "cli/verdict_options.hpp"

namespace pprofkit::cli {
namespace {

int run_check(VerdictArguments& arguments) {
  check::Request& request = arguments.request;
  if (request.before.empty() && load::are_differential(request.after, request.loading)) {
    request.is_differential = true;
    request.before = request.after;
  }
  if (request.before.empty()) {
    throw UsageError("missing --base OLD: the run to compare with");
  }
  if (request.limits.normalize && request.by.total && !request.by.functions && !request.by.tasks &&
      request.by.labels.empty()) {
    throw UsageError("--normalize makes the totals equal, so --by total alone could never fail");
  }
  request.loading.binary = load::take_binary(request.after);
  load::refuse_to_overwrite_input(arguments.output, request.before, request.loading);
  load::refuse_to_overwrite_input(arguments.output, request.after, request.loading);
  return announce(check::judge(request), arguments);
}

}  // namespace

Command check_command() {
  auto arguments = std::make_shared<VerdictArguments>();
  check::Request& request = arguments->request;
  std::vector<Option> options{
      {.name = "base",
       .value_name = "FILE",
       .help = "A run from before the change: a profile or a run folder. Repeat it for more runs.",
       .target = &request.before},
      {.name = "noise",
       .value_name = "PERCENT",
       .help =
           "Assume that runs on this machine vary by at least this standard deviation. Default: 1% for time.",
       .target = percentage_target(&request.limits.noise)},
      {.name = "normalize",
       .help = "Compare shares of the total, as for runs of different lengths or on different machines.",
       .target = &request.limits.normalize}};
  add_verdict_options(options, *arguments);
  add_input_options(options, request.loading);
  return {
      .name = "check",
      .summary = "Fail if a run got slower or allocates more",
      .description =
          "Compares the NEW runs with those given by --base. A row is a regression if it grew by more than "
          "the limit, and by more than noise can explain. Give several old and several new runs, so that the "
          "noise can be measured.\n"
          "Exits 0 if nothing regressed, 1 if something did, and 2 on an error.",
      .options = std::move(options),
      .operands = {.usage = "--base OLD [BINARY] NEW...", .target = &request.after, .at_least = 1},
      .examples = {{"Gate a change", "pprofkit check --base old/cpu.pprof new/cpu.pprof --max-increase 5%"},
                   {"Compare three old runs with three new ones, and print Markdown",
                    "pprofkit check --markdown --base old1 --base old2 --base old3 new1 new2 new3"},
                   {"Compare the exact CPU time of each task", "pprofkit check --by task --base old new"}},
      .run = [arguments] { return run_check(*arguments); },
  };
}

}  // namespace pprofkit::cli
