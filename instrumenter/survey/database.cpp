#include "survey/database.hpp"

#include <algorithm>
#include <ostream>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/text.hpp>

#include "base/format.hpp"
#include "rewrite/probe_code.hpp"
#include "survey/json_files.hpp"
#include "survey/parallel.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

void print_file_diff(const std::string& file, const std::vector<Edit>& edits, std::ostream& out) {
  const std::string text = read_file(file);
  const auto before = base::split(text, '\n');
  const auto after = base::split(apply_edits(text, edits), '\n');
  const fs::path relative = fs::path(file).lexically_relative(fs::current_path());
  const std::string name = *relative.begin() == ".." ? file : relative.string();
  out << fmt::format("--- {0}\t\n+++ {0}\t\n", name);
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (before[index] != after[index]) {
      const std::string_view end = index + 1 == before.size() ? "\n\\ No newline at end of file\n" : "\n";
      out << fmt::format("@@ -{0} +{0} @@\n-{1}{3}+{2}{3}", index + 1, before[index], after[index], end);
    }
  }
}

}  // namespace

std::vector<CommandLine> read_compilations(const fs::path& path) {
  const fs::path file = fs::is_directory(path) ? path / "compile_commands.json" : path;
  if (!fs::exists(file)) {
    throw Error(
        fmt::format("{} does not exist; configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and name the "
                    "build folder with -p",
                    file.string()));
  }
  std::vector<CommandLine> commands;
  for (const Invocation& invocation : read_compilation_database(file)) {
    const CommandLine command(invocation);
    for (const Argument& source : command.sources()) {
      commands.emplace_back(command.compilation_of(source, command.output_for(source)));
    }
  }
  return commands;
}

std::vector<Plan> plan_database(const fs::path& path, const Selection& selection) {
  const std::vector<CommandLine> commands = read_compilations(path);
  std::vector<Plan> plans(commands.size());
  in_parallel(plans.size(), [&](std::size_t index) {
    const CommandLine& command = commands[index];
    plans[index] = make_plan(command, preprocess(command, selection.roots, Dependencies::skip), selection);
  });
  return plans;
}

void print_list(const Report& report, std::ostream& out) {
  for (const Placed& probe : report.probes) {
    const std::string key = probe.key.empty() ? "" : " " + probe.key + " in";
    out << printable(
               fmt::format("{}:{}: {}{} {}", probe.file, probe.line, kind_name(probe.kind), key, probe.name))
        << '\n';
  }
  for (const Skipped& function : report.skipped) {
    out << printable(describe(function)) << '\n';
  }
}

void print_diff(const std::vector<Plan>& plans, std::ostream& out) {
  std::map<std::string, std::vector<Edit>> edits_by_file;
  std::set<std::tuple<std::string, std::size_t, std::string>> seen;
  for (const Plan& plan : plans) {
    for (const auto& [file, edits] : probe_edits(plan.inserted_probes())) {
      for (const Edit& edit : edits) {
        if (seen.emplace(file, edit.offset, edit.text).second) {
          edits_by_file[file].push_back(edit);
        }
      }
    }
  }
  for (const auto& [file, edits] : edits_by_file) {
    print_file_diff(file, edits, out);
  }
}

}  // namespace pprofkit::instrument
