#include "report/run_json.hpp"

#include <algorithm>
#include <ostream>
#include <sstream>

#include <nlohmann/json.hpp>
#include <pprofkit/profile/pprof.hpp>

#include "report/formats.hpp"
#include "report/run_summary.hpp"
#include "report/summary.hpp"
#include "run/facts.hpp"

namespace pprofkit::report {
namespace {

using Json = nlohmann::ordered_json;

void print_json(const Json& json, std::ostream& out) {
  out << json.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
}

void add_table(Json& report, const std::string& name, Json::array_t rows, const analysis::Options& options) {
  report["trimmed_" + name] = options.trim_rows(rows);
  report[name] = std::move(rows);
}

// Rows have the members that they have in run.json.
Json sorted_run(run::Run run) {
  std::ranges::stable_sort(run.tasks, std::greater(),
                           [](const run::Task& task) { return task.cpu_ns.total; });
  std::ranges::stable_sort(run.states, std::greater(), &run::State::cpu_ns);
  std::ranges::stable_sort(run.probes, std::greater(), &run::Probe::hits);
  Json json = Json::parse(run::to_json(run));
  for (Json& task : json["tasks"]) {
    task.erase("sampled");
    for (const char* measure : {"cpu_ns", "wall_ns", "allocated_bytes"}) {
      task[measure].erase("histogram");
    }
  }
  return json;
}

void write_run_table(const run::Run& run, const std::string& name, const analysis::Options& options,
                     std::ostream& out) {
  Json report{{"version", 1}, {"warnings", run::caveats(run, name)}};
  add_table(report, name, sorted_run(run)[name].get<Json::array_t>(), options);
  print_json(report, out);
}

Json::array_t scope_rows(const std::vector<analysis::ScopeTimes>& scopes) {
  Json::array_t rows;
  for (const analysis::ScopeTimes& scope : scopes) {
    rows.push_back({{"name", scope.name},
                    {"file", scope.file},
                    {"line", scope.line},
                    {"count", scope.count},
                    {"slices", scope.slices},
                    {"throttled", scope.throttled},
                    {"total_ns", scope.total_ns},
                    {"self_ns", scope.self_ns},
                    {"mean_ns", scope.mean_ns},
                    {"p99_ns", scope.p99_ns},
                    {"max_ns", scope.max_ns}});
  }
  return rows;
}

}  // namespace

void write_tasks_json(const run::Run& run, const analysis::Options& options, std::ostream& out) {
  write_run_table(run, "tasks", options, out);
}

void write_states_json(const run::Run& run, const analysis::Options& options, std::ostream& out) {
  write_run_table(run, "states", options, out);
}

void write_allocations_json(const run::Run& run, const analysis::Options& options, std::ostream& out) {
  Json memory = sorted_run(run)["memory"];
  Json report{{"version", 1}, {"warnings", run::caveats(run, "mem")}, {"findings", memory["findings"]}};
  add_table(report, "stacks", memory["stacks"].get<Json::array_t>(), options);
  print_json(report, out);
}

void write_leaks_json(const run::Run& run, const analysis::Options& options, std::ostream& out) {
  Json report{{"version", 1}, {"warnings", run::caveats(run, "leaks")}};
  report.update(sorted_run(run)["memory"]["leaks"]);
  add_table(report, "largest", report["largest"].get<Json::array_t>(), options);
  print_json(report, out);
}

void write_scopes_json(const std::vector<analysis::ScopeTimes>& scopes,
                       const std::vector<std::string>& warnings, const analysis::Options& options,
                       std::ostream& out) {
  Json report{{"version", 1}, {"warnings", warnings}};
  add_table(report, "scopes", scope_rows(scopes), options);
  print_json(report, out);
}

void write_summary_json(const run::RunFolder& folder, const analysis::Options& options, std::ostream& out) {
  run::Run run = run::read_run(folder.run_file());
  const std::vector<analysis::ScopeTimes> scopes = scopes_for_summary(folder, run);
  const analysis::Options capped{.trim = options.trim,
                                 .node_count = options.node_count.value_or(summary_rows)};
  Json whole = sorted_run(run);
  Json report{{"version", 1}};
  for (const char* name : {"command", "workload", "modes", "engine", "frequency_hz", "duration_ns",
                           "exit_code", "exit_signal", "totals", "facts", "warnings"}) {
    report[name] = whole[name];
  }
  for (const char* name : {"runs", "tasks", "states", "openmp_regions", "probes", "skipped"}) {
    add_table(report, name, whole[name].get<Json::array_t>(), capped);
  }
  if (run.memory) {
    Json& memory = report["memory"] = whole["memory"];
    memory.erase("moments");
    add_table(memory, "stacks", memory["stacks"].get<Json::array_t>(), capped);
  }
  add_table(report, "scopes", scope_rows(scopes), capped);
  report["profiles"] = Json::object();
  for (const run::Mode mode : run.modes) {
    if (run::info(mode).is_profile() && folder.holds(mode)) {
      std::stringstream table;
      write_json(analysis::make_view(profile::read_pprof(folder.data_file(mode)), capped), table);
      report["profiles"][std::string(run::mode_name(mode))] = Json::parse(table);
    }
  }
  print_json(report, out);
}

}  // namespace pprofkit::report
