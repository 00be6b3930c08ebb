#include <cmath>
#include <memory>

#include "base/output.hpp"
#include "check/check.hpp"
#include "check/printing.hpp"
#include "cli/commands.hpp"
#include "cli/profile_options.hpp"

namespace pprofkit::cli {
namespace {

constexpr int regression_status = 1;

struct CheckArguments {
  check::Request request;
  void (*print)(const check::Comparison&, std::ostream&) = check::print_comparison;
  std::filesystem::path output;
  bool require_samples = false;
};

// Without the sign, 0.05 could mean 5% or 0.05%, and a gate must not guess.
template <typename T>
Target percentage_target(T* fraction) {
  return [fraction](const std::string& text) {
    double number = 0;
    read_value(text.ends_with('%') ? text.substr(0, text.size() - 1) : text, number);
    if (!std::isfinite(number) || number < 0 || (!text.ends_with('%') && number > 0 && number < 1)) {
      throw Error("expected a percentage such as 5% or 0.5%, but found \"" + text + "\"");
    }
    *fraction = number / 100;
  };
}

int run_check(CheckArguments& arguments) {
  check::Request& request = arguments.request;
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
  const check::Comparison comparison = check::judge(request);
  base::write_output(arguments.output, [&](std::ostream& out) { arguments.print(comparison, out); });
  if (comparison.regressions() > 0) {
    return request.limits.is_gate ? regression_status : 0;
  }
  if (comparison.shortage && arguments.require_samples) {
    throw Error(comparison.shortage->is_too_noisy
                    ? "the runs are too noisy to judge, and --require-samples is set; give more runs"
                    : "there are too few samples to judge, and --require-samples is set; run longer");
  }
  return 0;
}

}  // namespace

Command check_command() {
  auto arguments = std::make_shared<CheckArguments>();
  CheckArguments* const target = arguments.get();
  check::Request& request = arguments->request;
  std::vector<Option> options{
      {.name = "base",
       .value_name = "FILE",
       .help = "A run from before the change: a profile or a run folder. Repeat it for more runs.",
       .target = &request.before},
      {.name = "max-increase",
       .value_name = "PERCENT",
       .help = "How much a row may grow (5%).",
       .target = percentage_target(&request.limits.max_increase)},
      {.name = "by",
       .value_name = "WHAT",
       .help = "total, function, task or label:KEY; repeat it for several. By default total and function.",
       .target =
           [&request](const std::string& text) {
             for (const std::string& name : base::split(text, ',')) {
               request.by.add(name);
             }
           },
       .choices = {"total", "function", "task", "label:"}},
      {.name = "min-share",
       .value_name = "PERCENT",
       .help = "Do not judge rows under this share of the total (0.1%).",
       .target = percentage_target(&request.limits.min_share)},
      {.name = "noise",
       .value_name = "PERCENT",
       .help = "The least by which this machine's runs vary, as a standard deviation (1% for time).",
       .target = percentage_target(&request.limits.noise)},
      {.name = "normalize",
       .help = "Compare shares of the total, as for runs of different lengths or on different machines.",
       .target = &request.limits.normalize},
      {.name = "require-samples",
       .help = "Exit 2 rather than 0 when there are too few samples, or the runs are too noisy.",
       .target = &arguments->require_samples},
      {.name = "no-fail",
       .help = "Exit 0 even on a regression.",
       .target = [&request] { request.limits.is_gate = false; }},
      {.name = "markdown",
       .help = "Print Markdown, for a pull request.",
       .target = [target] { target->print = check::print_comparison_as_markdown; }},
      {.name = "json",
       .help = "Print every row as JSON.",
       .target = [target] { target->print = check::print_comparison_as_json; }},
      {.name = "output",
       .short_name = 'o',
       .value_name = "FILE",
       .help = "Write here rather than to standard output.",
       .target = &arguments->output}};
  add_sample_type_options(options, request.options);
  add_filter_options(options, request.options);
  add_input_options(options, request.loading);
  return {
      .name = "check",
      .summary = "Fail if a run got slower or allocates more",
      .description =
          "Compares the NEW runs with those given by --base. A row is a regression when it grew past "
          "the limit and past noise. Several runs a side show how noisy the machine is.\n"
          "Exits 0 if nothing regressed, 1 if something did, and 2 on an error.",
      .options = std::move(options),
      .operands = {.usage = "--base OLD [BINARY] NEW...", .target = &request.after, .at_least = 1},
      .examples = {{"Gate a change", "pprofkit check --base old/cpu.pprof new/cpu.pprof --max-increase 5%"},
                   {"Three runs a side, as Markdown",
                    "pprofkit check --markdown --base old1 --base old2 --base old3 new1 new2 new3"},
                   {"The exact CPU time of each request", "pprofkit check --by task --base old new"}},
      .run = [arguments] { return run_check(*arguments); },
  };
}

}  // namespace pprofkit::cli
