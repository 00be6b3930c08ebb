#include "survey/report.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "base/format.hpp"
#include "select/pattern.hpp"
#include "survey/nearest.hpp"

namespace pprofkit::instrument {
namespace {

bool belongs(const Probe& probe, const Workload& workload, bool automatically = false) {
  return std::ranges::any_of(probe.workloads, [&](std::string_view name) {
    const bool is_automatic = name.ends_with(while_tracing);
    name.remove_suffix(is_automatic ? while_tracing.size() : 0);
    return is_automatic == automatically && (!workload || name.empty() || name == *workload);
  });
}

std::string skip_reason(const Probe& probe) {
  if (probe.rejection.empty()) {
    return probe.obstacle + probe.failure;
  }
  if (probe.kind == Kind::allocator) {
    return fmt::format("the expression '{}', or a value that it returns, does not compile in its probe: {}",
                       probe.expression, probe.rejection);
  }
  if (has_expression(probe.kind)) {
    return fmt::format("the expression '{}' does not compile there: {}", probe.expression, probe.rejection);
  }
  return "the compiler rejects it with a probe: " + probe.rejection;
}

std::string expression_error(const Probe& probe) {
  const std::string parameters = probe.parameters.empty()
                                     ? "It has no parameters"
                                     : "Its parameters are: " + base::join(probe.parameters, ", ");
  if (is_of_pool(probe.kind)) {
    const std::string needs =
        probe.kind == Kind::allocator
            ? "The size must be an integer, and the function must return a plain pointer"
            : "The expression must be a pointer";
    return fmt::format(
        "{} '{}' cannot be used on {} ({}:{}): {}\n  {}Choose another function, or call {} in the code.",
        kind_keyword(probe.kind), probe.pattern, probe.name, probe.file, probe.line, skip_reason(probe),
        probe.rejection.empty() ? "" : parameters + ". " + needs + ". ",
        probe.kind == Kind::allocator ? "pprofkit_allocated" : "pprofkit_freed");
  }
  return fmt::format(
      "LABEL {}: the expression '{}' does not compile in {} ({}:{}): {}\n"
      "  {}. The value must be text, an integer, an enumeration or a bool.",
      probe.key, probe.expression, probe.name, probe.file, probe.line, probe.rejection, parameters);
}

std::string no_match_error(const Rule& rule, const std::vector<Plan>& plans) {
  const std::string message = name_rule(rule) + " matches no function defined in the project's files.";
  const bool is_file = rule.pattern.starts_with(file_prefix);
  const auto nearest = is_file ? nearest_files(rule.pattern, plans) : nearest_functions(rule.pattern, plans);
  if (nearest.empty()) {
    return message + " No compiled file of the project defines any.";
  }
  return fmt::format("{} The nearest {} are:\n  {}", message, is_file ? "files" : "names",
                     base::join(nearest, "\n  "));
}

void check_rule(const Rule& rule, const std::vector<Plan>& plans, Report& report) {
  if (rule.is_automatic ||
      std::ranges::any_of(plans, [&](const Plan& plan) { return plan.matched_rules.contains(rule); })) {
    return;
  }
  const auto unparsed = std::ranges::find_if(plans, [&](const Plan& plan) {
    return !(plan.parse_error.empty() && plan.syntax_error.empty()) &&
           plan.vocabulary.may_match(rule.pattern, plan.selection.roots);
  });
  if (rule.kind == Kind::exclude) {
    report.warnings.insert(name_rule(rule) + " removes no probe");
  } else if (unparsed != plans.end()) {
    report.warnings.insert(
        fmt::format("{} gives no probe; it may be meant for {}, which clang cannot parse in full: {}",
                    name_rule(rule), unparsed->source, unparsed->parse_error + unparsed->syntax_error));
  } else {
    report.errors.push_back(no_match_error(rule, plans));
  }
}

}  // namespace

Report summarize(const std::vector<Plan>& plans, const Workload& workload) {
  Report report;
  for (const Plan& plan : plans) {
    if (!plan.parse_error.empty()) {
      report.warnings.insert(parse_warning(plan));
    }
    for (const Probe& probe : plan.probes) {
      const bool is_named = belongs(probe, workload);
      const bool is_unasked =
          probe.kind == Kind::start || (probe.kind == Kind::coroutine && probe.is_inserted());
      if (is_unasked || !(is_named || belongs(probe, workload, true))) {
        continue;
      }
      if (probe.is_inserted()) {
        report.probes.insert({probe.file, probe.line, probe.name, probe.kind, probe.key,
                              is_named ? "" : probe.automatic_pattern});
      } else if (is_named) {
        report.skipped.insert({probe.file, probe.line, probe.name, skip_reason(probe)});
      }
    }
  }
  return report;
}

std::vector<std::string> expression_errors(const std::vector<Plan>& plans, const Workload& workload) {
  using Use = std::tuple<Kind, std::string, std::string, std::string>;
  std::map<Use, const Probe*> rejected;
  std::set<Use> accepted;
  for (const Plan& plan : plans) {
    for (const Probe& probe : plan.probes) {
      if (!has_expression(probe.kind) || !belongs(probe, workload)) {
        continue;
      }
      const Use use{probe.kind, probe.pattern, probe.key, probe.expression};
      if (probe.is_inserted()) {
        accepted.insert(use);
      } else if (!probe.rejection.empty() || is_of_pool(probe.kind)) {
        rejected.emplace(use, &probe);
      }
    }
  }
  std::vector<std::string> errors;
  for (const auto& [use, probe] : rejected) {
    if (!accepted.contains(use)) {
      errors.push_back(expression_error(*probe));
    }
  }
  return errors;
}

Report check(const std::vector<Plan>& plans, const Selection& selection, const Workload& workload) {
  Report report = summarize(plans, workload);
  report.errors = expression_errors(plans, workload);
  for (const Rule& rule : selection.rules) {
    if (!workload || rule.workload.empty() || rule.workload == *workload) {
      check_rule(rule, plans, report);
    }
  }
  return report;
}

std::string name_rule(const Rule& rule) {
  const std::string owner = rule.workload.empty() ? "" : " of workload " + rule.workload;
  return fmt::format("{} '{}'{}", kind_keyword(rule.kind), rule.pattern, owner);
}

std::string describe(const Skipped& function) {
  return fmt::format("{}:{}: skipped {}: {}", function.file, function.line, function.name, function.reason);
}

std::string parse_warning(const Plan& plan) {
  return fmt::format("clang cannot parse {}, so it is compiled as it is, without probes: {}", plan.source,
                     plan.parse_error);
}

}  // namespace pprofkit::instrument
