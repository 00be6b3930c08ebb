#include "cli/verdict_options.hpp"

#include "base/format.hpp"
#include "base/output.hpp"
#include "cli/profile_options.hpp"

namespace pprofkit::cli {

void add_verdict_options(std::vector<Option>& list, VerdictArguments& arguments) {
  VerdictArguments* const target = &arguments;
  check::Request& request = arguments.request;
  std::vector<Option> own{
      {.name = "max-increase",
       .value_name = "PERCENT",
       .help = "How much a row may grow before it is a regression. Default: 5%.",
       .target = percentage_target(&request.limits.max_increase)},
      {.name = "by",
       .value_name = "WHAT",
       .help = "total, function, task or label:KEY; repeat it for several. By default check judges total and "
               "function, and compare total.",
       .target =
           [&request](const std::string& text) {
             for (const std::string& name : base::split(text, ',')) {
               request.by.add(name);
             }
           },
       .choices = {"total", "function", "task", "label:"}},
      {.name = "per",
       .value_name = "TASK",
       .help = "Divide each run's costs by its calls of this task, as for runs that serve different loads.",
       .target = &request.per_task},
      {.name = "min-share",
       .value_name = "PERCENT",
       .help = "Ignore rows below this share of the total. Default: 0.1%.",
       .target = percentage_target(&request.limits.min_share)},
      {.name = "require-samples",
       .help = "Exit 2 rather than 0 when there are too few samples, or the runs are too noisy.",
       .target = &target->require_samples},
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
       .target = &target->output}};
  std::ranges::move(own, std::back_inserter(list));
  add_sample_type_options(list, request.options);
  add_filter_options(list, request.options);
}

int announce(const check::Comparison& comparison, const VerdictArguments& arguments) {
  constexpr int regression_status = 1;
  base::write_output(arguments.output, [&](std::ostream& out) { arguments.print(comparison, out); });
  if (comparison.regressions() > 0) {
    return comparison.limits.is_gate ? regression_status : 0;
  }
  if (comparison.shortage && arguments.require_samples) {
    throw Error(comparison.shortage->is_too_noisy
                    ? "the runs are too noisy to judge, and --require-samples is set; give more runs"
                    : "there are too few samples to judge, and --require-samples is set; run longer");
  }
  return 0;
}

}  // namespace pprofkit::cli
