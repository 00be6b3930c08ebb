#include "rewrite/plan.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <pprofkit/profile/file.hpp>

#include "parse/conditions.hpp"
#include "parse/plain_main.hpp"
#include "parse/run_parser.hpp"
#include "rewrite/probe_code.hpp"
#include "select/pattern.hpp"

namespace pprofkit::instrument {
namespace {

bool may_hold_chosen_function(const Vocabulary& vocabulary, const Selection& selection) {
  return vocabulary.has_marker || std::ranges::any_of(selection.rules, [&](const Rule& rule) {
           return rule.kind != Kind::exclude && vocabulary.may_match(rule.pattern, selection.roots);
         });
}

// Conditions such as #ifdef __clang__ can show clang a definition that the user's compiler never sees.
bool is_compiled(const Function& function, const Preprocessed& unit) {
  const ProjectFile& file = unit.files.at(function.file);
  const auto live = file.live_lines.lower_bound(function.line);
  return file.is_renumbered || (live != file.live_lines.end() && *live <= function.end_line);
}

bool is_excluded(const Function& function, const std::string& workload, Plan& plan) {
  bool result = false;
  for (const Rule& rule : plan.selection.rules) {
    if (rule.kind == Kind::exclude && rule.workload == workload &&
        matches(rule.pattern, function, plan.selection.roots)) {
      plan.matched_rules.insert(rule);
      result = true;
    }
  }
  return result;
}

Probe make_probe(const Function& function, const Rule& rule) {
  Probe probe{.kind = rule.kind,
              .name = function.name,
              .key = rule.key,
              .expression = rule.expression,
              .file = function.file,
              .line = function.line,
              .offset = function.offset,
              .obstacle = function.obstacle};
  if (rule.kind == Kind::coroutine) {
    probe.coroutine = function.coroutine;
  }
  if (is_of_pool(rule.kind)) {
    probe.pattern = rule.pattern;
    probe.pool = function.class_name.empty() ? function.name : function.class_name;
  }
  if (rule.kind == Kind::allocator) {
    probe.returns = function.returns;
    probe.obstacle = probe.obstacle.empty() ? function.returns.obstacle : probe.obstacle;
  }
  if (has_expression(rule.kind)) {
    for (const Parameter& parameter : function.parameters) {
      if (!parameter.name.empty()) {
        probe.parameters.push_back(parameter.name);
      }
    }
    if (function.enumerated_parameters.contains(rule.expression)) {
      probe.enumerators = function.enumerated_parameters.at(rule.expression);
    }
  }
  return probe;
}

void add_probe(const Function& function, const Rule& rule, std::vector<Probe>& probes) {
  auto found = std::ranges::find_if(probes, [&](const Probe& probe) {
    return probe.kind == rule.kind && probe.key == rule.key && probe.expression == rule.expression;
  });
  if (found == probes.end()) {
    const auto place = std::ranges::upper_bound(probes, rule.kind, {}, &Probe::kind);
    found = probes.insert(place, make_probe(function, rule));
  }
  found->workloads.insert(rule.is_automatic ? rule.workload + std::string(while_tracing) : rule.workload);
  if (rule.is_automatic) {
    found->automatic_pattern = rule.pattern;
  }
}

void add_marked_scope(const Function& function, Plan& plan, std::vector<Probe>& probes) {
  std::set<std::string> workloads = plan.selection.workloads;
  if (std::erase_if(workloads, [&](const std::string& name) { return is_excluded(function, name, plan); }) ==
      0) {
    workloads = {""};
  }
  for (const std::string& workload : workloads) {
    add_probe(function, {.workload = workload}, probes);
  }
}

void plan_function(const Function& function, Plan& plan) {
  std::vector<Probe> probes;
  // A main that cannot be edited is reached by the wrapper instead.
  if (function.is_main && function.obstacle.empty()) {
    add_probe(function, {.kind = Kind::start}, probes);
  }
  // Chosen or not, since it may hold a label or be awaited by one that does.
  if (function.is_coroutine()) {
    add_probe(function, {.kind = Kind::coroutine}, probes);
  }
  if (function.is_marked) {
    add_marked_scope(function, plan, probes);
  }
  for (const Rule& rule : plan.selection.rules) {
    if (rule.kind == Kind::exclude || !matches(rule.pattern, function, plan.selection.roots)) {
      continue;
    }
    plan.matched_rules.insert(rule);
    const bool is_excludable = rule.kind == Kind::scope || !names_functions(rule.pattern);
    if (!is_excludable || !is_excluded(function, rule.workload, plan)) {
      add_probe(function, rule, probes);
    }
  }
  plan.probes.insert(plan.probes.end(), probes.begin(), probes.end());
}

// Leaves in the request the replaced files with which the result was found.
ParseResult parse_as_compiler_would(const CommandLine& command, const Preprocessed& unit,
                                    ParseRequest& request) {
  ParseResult first = run_parser(command, unit, request);
  for (const auto& [path, hidden] : first.hidden_lines) {
    const ProjectFile& file = unit.files.at(path);
    // A file that is read twice may take another branch each time.
    if (file.inclusions > 1 || file.is_renumbered) {
      continue;
    }
    if (auto text = follow_compiler(read_file(path), file.live_lines, hidden)) {
      request.replaced_files[path] = std::move(*text);
    }
  }
  return request.replaced_files.empty() ? first : run_parser(command, unit, request);
}

// The first parse has told the type of each parameter.
bool has_unknown_type(const Probe& probe) {
  return probe.kind == Kind::label && probe.is_inserted() &&
         std::ranges::find(probe.parameters, probe.expression) == probe.parameters.end();
}

// Parses once more, with each label's expression in its place, to learn which are of an enumeration.
void name_enumerators(const CommandLine& command, const Preprocessed& unit, ParseRequest request,
                      Plan& plan) {
  std::map<std::string, std::vector<Edit>> edits;
  const auto query_name = [](std::size_t index) { return fmt::format("{}{}", type_query_prefix, index); };
  for (std::size_t index = 0; index < plan.probes.size(); ++index) {
    const Probe& probe = plan.probes[index];
    if (has_unknown_type(probe)) {
      edits[probe.file].push_back(
          {probe.offset, 0, fmt::format("{}: ({});", query_name(index), probe.expression)});
    }
  }
  if (edits.empty()) {
    return;
  }
  for (const auto& [file, file_edits] : edits) {
    std::string& text = request.replaced_files[file];
    text = apply_edits(text.empty() ? read_file(file) : text, file_edits);
  }
  ParseResult result = run_parser(command, unit, std::move(request));
  for (std::size_t index = 0; index < plan.probes.size(); ++index) {
    plan.probes[index].enumerators.merge(result.enumerations[query_name(index)]);
  }
}

void plan_by_parsing(const CommandLine& command, const Preprocessed& unit, bool skips_parse, Plan& plan) {
  ParseRequest request{.selection = plan.selection, .skips_parse = skips_parse};
  ParseResult parsed = parse_as_compiler_would(command, unit, request);
  (parsed.is_unread ? plan.parse_error : plan.syntax_error) = parsed.first_error;
  for (Function& function : parsed.functions) {
    if (!is_compiled(function, unit)) {
      function.coroutine = {};
      function.obstacle = "a preprocessor condition shows this definition to clang but not to your compiler";
    }
    plan_function(function, plan);
  }
  name_enumerators(command, unit, std::move(request), plan);
}

}  // namespace

std::vector<Probe> Plan::inserted_probes() const {
  std::vector<Probe> result;
  std::ranges::copy_if(probes, std::back_inserter(result), &Probe::is_inserted);
  return result;
}

bool may_need_probes(const Vocabulary& vocabulary, const Selection& selection) {
  return vocabulary.heads.contains("main") || vocabulary.has_coroutines() ||
         may_hold_chosen_function(vocabulary, selection);
}

Plan make_plan(const CommandLine& command, const Preprocessed& unit, const Selection& selection) {
  const Argument& source = *command.find(Role::source);
  Plan plan{.invocation = {command.without({}), command.directory},
            .source = command.resolve(source.value),
            .product = command.resolve(command.output_for(source)),
            .selection = selection,
            .vocabulary = unit.vocabulary,
            .parse_error = unit.error};
  const bool has_choice = may_hold_chosen_function(unit.vocabulary, selection);
  if (!has_choice && command.compiles_cxx() && unit.vocabulary.has_coroutines()) {
    plan_by_parsing(command, unit, true, plan);
  } else if (const auto main = has_choice ? std::nullopt : find_plain_main(unit)) {
    add_probe(*main, {.kind = Kind::start}, plan.probes);
  } else if (has_choice || unit.vocabulary.heads.contains("main")) {
    plan_by_parsing(command, unit, false, plan);
  }
  return plan;
}

}  // namespace pprofkit::instrument
