#include <algorithm>
#include <iostream>

#include <CLI/CLI.hpp>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "launch/built_in_allocator.hpp"
#include "launch/launch.hpp"
#include "select/paths.hpp"
#include "select/pattern.hpp"
#include "survey/database.hpp"
#include "survey/forecast.hpp"
#include "survey/json_files.hpp"
#include "survey/state.hpp"

namespace pprofkit::instrument {
namespace {

struct Options {
  std::string command;
  std::string selection_file;
  std::vector<std::string> roots;
  std::map<Kind, std::vector<std::string>> patterns;
  std::vector<std::string> labels;
  std::map<Kind, std::vector<std::string>> pool_functions;  // A pattern and an expression each.
  std::string state_folder;
  std::string workload;
  std::string output;
  std::string database = ".";
};

constexpr std::size_t words_in_label = 3;

void declare(CLI::App& app, Options& options) {
  app.footer(
      "As a compiler launcher:  pprofkit-instrument [OPTIONS] -- COMPILER ARGS...\n\n"
      "  list     Print the probes and skipped functions of a compilation database\n"
      "  diff     Print the edits that would be made to its sources\n"
      "  refresh  Before a build: remove the objects whose probes would now differ\n"
      "  forecast Before a build: warn of patterns that will give no probe\n"
      "  gather   After a build: check the patterns and write the report\n"
      "  link     Run the link command after --, and wrap an allocator that is built into the program\n\n"
      "A PATTERN is a qualified name or file:PATH, with the wildcards * and ?.");
  app.set_version_flag("--version", "pprofkit-instrument " + std::string(base::version()));
  app.add_option("command", options.command)
      ->check(CLI::IsMember({"list", "diff", "refresh", "forecast", "gather", "link"}));
  const auto repeatable = [&](const char* flag, std::vector<std::string>& values, const char* type,
                              const char* help) {
    return app.add_option(flag, values, help)->type_name(type)->allow_extra_args(false);
  };
  repeatable("--functions", options.patterns[Kind::scope], "PATTERN", "Trace each call of these functions");
  repeatable("--exclude", options.patterns[Kind::exclude], "PATTERN", "Leave these functions out");
  repeatable("--label", options.labels, "PATTERN KEY EXPRESSION", "Label each call")
      ->type_size(words_in_label);
  repeatable("--tasks", options.patterns[Kind::task], "PATTERN", "Measure each call as a task");
  repeatable("--during", options.patterns[Kind::during], "PATTERN",
             "Record only while one of these functions runs");
  repeatable("--allocator", options.pool_functions[Kind::allocator], "PATTERN SIZE",
             "Record the pointer that it returns as an allocation of SIZE bytes")
      ->type_size(2);
  repeatable("--deallocator", options.pool_functions[Kind::deallocator], "PATTERN POINTER",
             "Record the allocation at POINTER as freed")
      ->type_size(2);
  repeatable("--root", options.roots, "DIR", "A folder of project files; by default the current one");
  app.add_option("--selection", options.selection_file, "Read the selection from JSON")->type_name("FILE");
  app.add_option("--state", options.state_folder, "Where the plan of each compilation is kept")
      ->type_name("DIR");
  app.add_option("--workload", options.workload, "Check and report only this workload")->type_name("NAME");
  app.add_option("-o,--output", options.output, "Where gather writes its report")->type_name("FILE");
  app.add_option("-p,--database", options.database, "compile_commands.json, or its folder")
      ->type_name("PATH");
}

Selection selection_of(const Options& options) {
  Selection selection = options.selection_file.empty() ? Selection() : read_selection(options.selection_file);
  std::ranges::transform(options.roots, std::back_inserter(selection.roots), canonical_path);
  if (selection.roots.empty()) {
    selection.roots.push_back(canonical_path("."));
  }
  const auto add = [&](const Rule& rule) {
    validate(rule);
    selection.rules.insert(rule);
    selection.workloads.insert("");
  };
  for (const auto& [kind, patterns] : options.patterns) {
    for (const std::string& pattern : patterns) {
      add({"", kind, pattern});
    }
  }
  if (options.labels.size() % words_in_label != 0) {
    throw Error("--label takes a pattern, a key and an expression");
  }
  for (std::size_t at = 0; at < options.labels.size(); at += words_in_label) {
    add({"", Kind::label, options.labels[at], options.labels[at + 1], options.labels[at + 2]});
  }
  for (const auto& [kind, words] : options.pool_functions) {
    if (words.size() % 2 != 0) {
      throw Error("--" + std::string(kind_name(kind)) + " takes a pattern and an expression");
    }
    for (std::size_t at = 0; at < words.size(); at += 2) {
      add({"", kind, words[at], "", words[at + 1]});
    }
  }
  return selection;
}

Workload workload_of(const Options& options, const Selection& selection) {
  if (options.workload.empty()) {
    return std::nullopt;
  }
  if (!selection.workloads.contains(options.workload)) {
    throw Error("the selection has no workload '" + options.workload +
                "'; it has: " + base::join({selection.workloads.begin(), selection.workloads.end()}, ", "));
  }
  return options.workload;
}

int print_errors(const Report& report) {
  std::ranges::for_each(report.errors, base::print_note);
  return report.errors.empty() ? 0 : 2;
}

int survey_database(const Options& options, const Selection& selection) {
  const Workload workload = workload_of(options, selection);
  const std::vector<Plan> plans = plan_database(options.database, selection);
  const Report report = check(plans, selection, workload);
  if (options.command == "list") {
    print_list(report, std::cout);
  } else {
    print_diff(plans, std::cout);
    for (const Skipped& function : report.skipped) {
      base::print_warning(describe(function));
    }
  }
  std::ranges::for_each(report.warnings, base::print_warning);
  return print_errors(report);
}

// A rule that an earlier compilation has matched needs no forecast.
void print_forecast(const Options& options, const Selection& selection) {
  const Workload workload = workload_of(options, selection);
  std::vector<Rule> rules;
  std::ranges::copy_if(selection.rules, std::back_inserter(rules), [&](const Rule& rule) {
    return rule.kind != Kind::exclude && !rule.is_automatic &&
           (!workload || rule.workload.empty() || rule.workload == *workload);
  });
  for (const Plan& plan : rules.empty() ? std::vector<Plan>() : load_plans(options.state_folder)) {
    std::erase_if(rules, [&](const Rule& rule) { return plan.matched_rules.contains(rule); });
  }
  if (!rules.empty()) {
    std::ranges::for_each(forecast(rules, selection.roots, read_compilations(options.database)),
                          base::print_warning);
  }
}

int gather(const Options& options, const Selection& selection) {
  const Report report = check(load_plans(options.state_folder), selection, workload_of(options, selection));
  if (!report.errors.empty()) {
    return print_errors(report);
  }
  if (options.output.empty()) {
    std::cout << to_json(report);
  } else {
    write_file(options.output, to_json(report));
  }
  return 0;
}

int run(const Options& options, const std::vector<std::string>& compiler) {
  if (options.command == "link") {
    if (compiler.empty()) {
      throw Error("link needs '-- COMPILER ARGS...'; see pprofkit-instrument --help");
    }
    return link_with_allocator_seen({compiler, canonical_path(".")});
  }
  if (options.command.empty() == compiler.empty()) {
    throw Error("give either a command or '-- COMPILER ARGS...'; see pprofkit-instrument --help");
  }
  const Selection selection = selection_of(options);
  if (options.command.empty()) {
    return launch({compiler, canonical_path(".")}, {selection, options.state_folder});
  }
  if (options.command == "list" || options.command == "diff") {
    return survey_database(options, selection);
  }
  if (options.command == "forecast") {
    print_forecast(options, selection);
    return 0;
  }
  if (options.state_folder.empty()) {
    throw Error(options.command + " needs --state DIR, the folder that the launcher is given");
  }
  if (options.command == "gather") {
    return gather(options, selection);
  }
  refresh(options.state_folder, selection);
  return 0;
}

int run(int count, char** words) {
  char** const end = words + count;
  char** const dashes = std::find(words, end, std::string_view("--"));
  CLI::App app("Puts probes into the chosen functions of copies of your sources.", "pprofkit-instrument");
  Options options;
  declare(app, options);
  try {
    app.parse(static_cast<int>(dashes - words), words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) +
                "; a compiler's command goes after --; see pprofkit-instrument --help");
  }
  return run(options, {dashes == end ? end : dashes + 1, end});
}

}  // namespace
}  // namespace pprofkit::instrument

int main(int count, char** words) {
  try {
    return pprofkit::instrument::run(count, words);
  } catch (const std::exception& error) {
    pprofkit::base::print_note(error.what());
    return 2;
  }
}
