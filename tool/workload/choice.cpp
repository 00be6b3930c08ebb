#include "workload/choice.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <pprofkit/profile/file.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "analysis/phases.hpp"
#include "base/format.hpp"
#include "base/paths.hpp"
#include "load/trace_samples.hpp"
#include "report/summary.hpp"
#include "workload/json_inputs.hpp"

namespace pprofkit::workload {
namespace {

namespace fs = std::filesystem;
using Texts = std::set<std::string>;

struct Choice {
  Texts functions;  // Patterns.
  Texts too_hot;    // Those that a trace has shown to be called too often.
  // Of the run that it was made from.
  std::vector<std::string> command;
  int exit_code = 0;
  Texts sources;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Choice, functions, too_hot, command, exit_code, sources)

// A damaged file counts as none, and is replaced.
Choice read_choice(const fs::path& file) {
  try {
    return base::is_file(file) ? nlohmann::json::parse(read_file(file)).get<Choice>() : Choice{};
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

// A star in a name is an operator's.
std::string without_wildcards(const std::string& name) {
  std::string pattern;
  for (const char letter : name) {
    pattern += letter == '*' ? "\\*" : std::string(1, letter);
  }
  return pattern;
}

// It must not also match a function of the same name in some class or namespace.
std::string exact_pattern(const std::string& name) {
  return "::" + without_wildcards(name);
}

Texts own_sources(const profile::Profile& profile, const analysis::OwnCode& own) {
  Texts files;
  for (const profile::Function& function : profile.functions) {
    files.insert(profile.strings[function.file]);
  }
  std::erase_if(
      files, [&](const std::string& file) { return !base::is_file(file) || !own.contains({.file = file}); });
  return files;
}

// Two profiles of one program differ by chance, so only a change of the project may change the choice.
bool has_changed(const Plan& plan, const Choice& old, const Choice& next) {
  std::error_code ignored;
  const fs::file_time_type chosen = fs::last_write_time(choice_file(plan), ignored);
  const auto is_newer = [&](const fs::path& file) { return fs::last_write_time(file, ignored) > chosen; };
  return old.command != next.command || old.exit_code != next.exit_code || is_newer(plan.file) ||
         std::ranges::any_of(old.sources, is_newer) || std::ranges::any_of(next.sources, is_newer);
}

Choice revised(const Plan& plan, const Choice& old, const run::Run& run, const fs::path& data,
               run::Mode mode) {
  profile::Profile cpu;
  profile::Profile waits;
  if (mode == run::Mode::trace) {
    const trace::Trace trace = trace::read_trace(data);
    cpu = load::samples_of(trace);
    waits = load::waits_of(trace);
  } else {
    cpu = profile::read_pprof(data);
  }
  const analysis::OwnCode own(run);
  Choice next{.too_hot = old.command == run.command ? old.too_hot : Texts{},
              .command = run.command,
              .exit_code = run.exit_code.value_or(0),
              .sources = own_sources(cpu, own)};
  if (!old.functions.empty() && !has_changed(plan, old, next)) {
    return old;
  }
  constexpr double worth_a_rebuild = 0.05;
  bool lacks_a_phase = old.functions.empty();
  for (const analysis::Phase& phase : analysis::find_phases(cpu, waits, own)) {
    if (const std::string pattern = exact_pattern(phase.name); !next.too_hot.contains(pattern)) {
      next.functions.insert(pattern);
      lacks_a_phase |= phase.share >= worth_a_rebuild && !old.functions.contains(pattern);
    }
  }
  if (!lacks_a_phase) {
    next.functions = old.functions;
  }
  return next;
}

// The samples only suggested how often each is called; the trace has counted. By pattern, gives the
// function's name.
std::map<std::string, std::string> find_too_hot(const run::Run& run, const ListedScopes& scopes) {
  constexpr std::int64_t ns_of_a_slice = 50;
  const std::int64_t affordable_hits =
      std::max({run.duration_ns, run.totals.process_cpu_ns, std::int64_t{100'000'000}}) / 50 / ns_of_a_slice;
  std::vector<run::Probe> probes = run.probes;
  std::erase_if(probes, [&](const run::Probe& probe) {
    return probe.kind != "scope" || !scopes.automatic.contains(probe.name);
  });
  std::ranges::sort(probes, {}, &run::Probe::hits);
  std::map<std::string, std::string> too_hot;
  std::int64_t hits = 0;
  for (const run::Probe& probe : probes) {
    hits += probe.throttled ? 0 : probe.hits;
    if (probe.throttled || hits > affordable_hits) {
      too_hot[scopes.automatic.at(probe.name)] = probe.name;
    }
  }
  return too_hot;
}

std::string functions_line(const ListedScopes& scopes) {
  std::string line = "FUNCTIONS";
  for (const auto& [name, pattern] : scopes.automatic) {
    const bool is_plain = std::ranges::all_of(name, [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_' || letter == ':';
    });
    line += ' ' + (is_plain ? name : report::cmake_quote(without_wildcards(name)));
  }
  return line;
}

std::string describe_choice(const ListedScopes& scopes, const Choice& old, const Choice& next,
                            const std::map<std::string, std::string>& too_hot) {
  if (scopes.automatic.empty()) {
    const std::string start =
        scopes.has_named ? "No function was chosen automatically" : "This trace has main alone";
    return start +
           (next.functions != old.functions
                ? ", since there was no profile to choose functions from. The next trace will have more.\n"
                : ": no function's calls seem long enough for slices. The next trace will have more if the "
                  "program has more work, or if you name functions in profiling_add.\n");
  }
  std::string text =
      "These functions were chosen automatically. To keep or edit the choice, put it in profiling_add:\n  " +
      functions_line(scopes) + '\n';
  for (const auto& [pattern, name] : too_hot) {
    text += fmt::format("{} is called too often for a probe, so the next trace leaves it out.\n", name);
  }
  if (too_hot.empty() && next.functions != old.functions) {
    text += "The program has changed, so the next trace has a new choice.\n";
  }
  return text;
}

}  // namespace

fs::path choice_file(const Plan& plan) {
  return plan.results_dir / "choice.json";
}

std::string update_choice(const Plan& plan, Choosing choosing, run::Mode mode, const run::RunFolder& folder) {
  const bool is_automatic_trace = mode == run::Mode::trace && choosing != Choosing::no;
  if ((mode != run::Mode::cpu && !is_automatic_trace) || !folder.holds(mode)) {
    return "";
  }
  const ListedScopes scopes = read_listed_scopes(plan.probes_file);
  // The project has chosen in its sources, with PPROFKIT_PROFILE.
  if (choosing == Choosing::implied && scopes.has_named) {
    fs::remove(choice_file(plan));
    return "";
  }
  const run::Run run = run::read_run(folder.run_file());
  const Choice old = read_choice(choice_file(plan));
  Choice next = revised(plan, old, run, folder.data_file(mode), mode);
  const std::map<std::string, std::string> too_hot = find_too_hot(run, scopes);
  for (const auto& [pattern, name] : too_hot) {
    next.functions.erase(pattern);
    next.too_hot.insert(pattern);
  }
  write_file(choice_file(plan),
             nlohmann::json(next).dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  return is_automatic_trace ? describe_choice(scopes, old, next, too_hot) : "";
}

}  // namespace pprofkit::workload
