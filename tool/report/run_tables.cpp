#include <algorithm>
#include <cmath>
#include <functional>
#include <ostream>

#include <fmt/core.h>

#include "base/format.hpp"
#include "base/table.hpp"
#include "base/terminal.hpp"
#include "report/summary.hpp"

namespace pprofkit::report {
namespace {

using namespace run;
using base::Align;
using base::format_bytes;
using base::format_count;
using base::format_duration;

template <typename Row>
struct Field {
  base::Column column;
  std::function<std::string(const Row&)> cell;  // A column of empty cells is left out.
};

template <typename Row, typename Cost>
void print_rows(std::ostream& out, const char* title, std::vector<Row> rows, std::size_t max_rows, Cost cost,
                std::vector<Field<Row>> fields, const char* all_are_in = "run.json") {
  if (rows.empty()) {
    return;
  }
  std::ranges::stable_sort(rows, std::greater(), cost);
  const std::size_t left_out = rows.size() - std::min(rows.size(), max_rows);
  rows.resize(rows.size() - left_out);
  std::erase_if(fields, [&](const Field<Row>& field) {
    return std::ranges::all_of(rows, [&](const Row& row) { return field.cell(row).empty(); });
  });
  std::vector<base::Column> columns(fields.size());
  std::ranges::transform(fields, columns.begin(), &Field<Row>::column);
  base::Table table(std::move(columns));
  for (const Row& row : rows) {
    std::vector<std::string> cells(fields.size());
    std::ranges::transform(fields, cells.begin(), [&](const Field<Row>& field) { return field.cell(row); });
    table.add_row(std::move(cells));
  }
  out << base::styled(out, base::Style::bold, title) << '\n';
  table.print(out, "  ");
  if (left_out > 0) {
    out << fmt::format("  and {} more in {}\n", format_count(static_cast<std::int64_t>(left_out)),
                       all_are_in);
  }
}

std::string bytes_if_any(std::int64_t bytes) {
  return bytes == 0 ? "" : format_bytes(bytes);
}

std::string count_if_any(std::int64_t count) {
  return count == 0 ? "" : format_count(count);
}

std::string count_if_known(const std::optional<std::int64_t>& count) {
  return count ? format_count(*count) : "";
}

template <typename Row>
std::string short_place(const Row& row) {
  const std::string file = std::filesystem::path(row.file).filename();
  return file.empty() ? "" : fmt::format("{}:{}", file, row.line);
}

std::string missing_slices(const analysis::ScopeTimes& scope) {
  if (scope.slices > scope.count) {
    return fmt::format("suspends: the times are of {} stretches", format_count(scope.slices));
  }
  return scope.slices == scope.count
             ? ""
             : fmt::format("{}: only {} timed", scope.throttled ? "throttled" : "incomplete",
                           format_count(scope.slices));
}

// An iteration may take less than a nanosecond.
std::string mean_time(const Task& task, const Distribution& time) {
  const double count = std::max(static_cast<double>(task.count), 1.0);
  const double mean = static_cast<double>(time.total) / count;
  return mean < 100 ? fmt::format("{:.3g} ns", mean) : format_duration(std::llround(mean));
}

struct NamedInstance : TaskInstance {
  std::string name;
};

std::string name_with_labels(const NamedInstance& task) {
  std::string text = task.name;
  for (const auto& [key, value] : task.labels) {
    text += key == "task" ? "" : fmt::format(" {}={}", key, value);
  }
  return text;
}

void print_time_splits(std::vector<Task> tasks, std::ostream& out, std::size_t max_rows) {
  std::erase_if(tasks, [](const Task& task) { return task.time.value_or(TimeSplit()).total_ns() == 0; });
  const auto share = [](std::int64_t TimeSplit::* part) {
    return [part](const Task& task) {
      const TimeSplit time = task.time.value_or(TimeSplit());
      const double percent = 100 * static_cast<double>(time.*part) / static_cast<double>(time.total_ns());
      return percent < 0.5 ? "" : fmt::format("{:.0f}%", percent);
    };
  };
  std::vector<Field<Task>> fields{
      {{"wall total"}, [](const Task& task) { return format_duration(task.wall_ns.total); }}};
  for (const TimePartInfo& part : time_parts) {
    fields.push_back({{std::string(part.name)}, share(part.member)});
  }
  fields.push_back({{"(estimated)"}, share(&TimeSplit::estimated_ns)});
  fields.push_back({{"task", Align::left}, &Task::name});
  print_rows(
      out, "Where their wall time went", std::move(tasks), max_rows,
      [](const Task& task) { return task.wall_ns.total; }, fields);
}

}  // namespace

void print_tasks(const Run& run, std::ostream& out, std::size_t max_rows) {
  std::vector<Task> tasks;
  std::vector<Task> benchmarks;
  for (const Task& task : run.tasks) {
    (task.iterations ? benchmarks : tasks).push_back(task);
  }
  print_rows(out, "Benchmarks, for each iteration", benchmarks, max_rows,
             [](const Task& task) { return task.cpu_ns.total / std::max<std::int64_t>(task.count, 1); },
             {{{"iterations"}, [](const Task& task) { return format_count(task.count); }},
              {{"cpu"}, [](const Task& task) { return mean_time(task, task.cpu_ns); }},
              {{"wall"}, [](const Task& task) { return mean_time(task, task.wall_ns); }},
              {{"benchmark", Align::left}, &Task::name}});
  print_rows(out, "Tasks", tasks, max_rows, [](const Task& task) { return task.cpu_ns.total; },
             {{{"count"}, [](const Task& task) { return format_count(task.count); }},
              {{"cpu total"}, [](const Task& task) { return format_duration(task.cpu_ns.total); }},
              {{"cpu p50"}, [](const Task& task) { return format_duration(task.cpu_ns.p50); }},
              {{"cpu p99"}, [](const Task& task) { return format_duration(task.cpu_ns.p99); }},
              {{"cpu max"}, [](const Task& task) { return format_duration(task.cpu_ns.max); }},
              {{"wall p50"}, [](const Task& task) { return format_duration(task.wall_ns.p50); }},
              {{"wall p99"}, [](const Task& task) { return format_duration(task.wall_ns.p99); }},
              {{"wall max"}, [](const Task& task) { return format_duration(task.wall_ns.max); }},
              {{"allocated"}, [](const Task& task) { return bytes_if_any(task.allocated_bytes.total); }},
              {{"task", Align::left}, &Task::name}});
  print_time_splits(std::move(tasks), out, max_rows);
}

void print_slowest_tasks(const Run& run, std::ostream& out, std::size_t max_rows) {
  std::vector<NamedInstance> instances;
  std::int64_t calls = 0;
  for (const Task& task : run.tasks) {
    calls += task.iterations ? 0 : task.count;
    for (const TaskInstance& instance : task.slowest) {
      instances.push_back({instance, task.name});
    }
  }
  const std::int64_t kept = std::ssize(instances);
  print_rows(
      out, "Slowest tasks", std::move(instances), max_rows, &NamedInstance::wall_ns,
      {{{"wall"}, [](const TaskInstance& task) { return format_duration(task.wall_ns); }},
       {{"cpu"}, [](const TaskInstance& task) { return format_duration(task.cpu_ns); }},
       {{"allocated"}, [](const TaskInstance& task) { return bytes_if_any(task.allocated_bytes); }},
       {{"started at"},
        [&](const TaskInstance& task) { return format_duration(task.start_ns - run.start_ns); }},
       {{"task", Align::left}, name_with_labels},
       {{"why", Align::left}, [](const TaskInstance& task) { return task.explanation.value_or(""); }}});
  if (kept > 0 && std::ranges::none_of(run.tasks, [](const Task& task) { return task.time.has_value(); })) {
    out << "  To see why they were slow, record in wall, lock or trace mode.\n";
  }
  if (calls > kept) {
    out << fmt::format("  There were {} calls in all. Only the slowest calls of each task are kept.\n",
                       format_count(calls));
  }
}

void print_states(const Run& run, std::ostream& out, std::size_t max_rows) {
  print_rows(out, "States", run.states, max_rows, &State::cpu_ns,
             {{{"entries"}, [](const State& state) { return format_count(state.entries); }},
              {{"cpu"}, [](const State& state) { return format_duration(state.cpu_ns); }},
              {{"wall"}, [](const State& state) { return format_duration(state.wall_ns); }},
              {{"allocated"}, [](const State& state) { return bytes_if_any(state.allocated_bytes); }},
              {{"faults"}, [](const State& state) { return count_if_any(state.page_faults); }},
              {{"switches"}, [](const State& state) { return count_if_any(state.context_switches); }},
              {{"cycles"}, [](const State& state) { return count_if_known(state.cycles); }},
              {{"instructions"}, [](const State& state) { return count_if_known(state.instructions); }},
              {{"cache misses"}, [](const State& state) { return count_if_known(state.cache_misses); }},
              {{"state", Align::left}, [](const State& state) { return state.key + "=" + state.value; }}});
}

void print_openmp_regions(const Run& run, std::ostream& out, std::size_t max_rows) {
  const auto time = [](std::int64_t OpenMpRegion::* member) {
    return [member](const OpenMpRegion& region) { return format_duration(region.*member); };
  };
  const auto imbalance = [](const OpenMpRegion& region) {
    return fmt::format("{:.0f}%", 100 * static_cast<double>(region.imbalance_ns) /
                                      std::max(static_cast<double>(region.busiest_ns), 1.0));
  };
  print_rows(out, "OpenMP regions (spinning is charged to no task, and labelled openmp=waiting)",
             run.openmp_regions, max_rows,
             [](const OpenMpRegion& region) { return region.work_ns + region.spin_ns; },
             {{{"count"}, [](const OpenMpRegion& region) { return format_count(region.count); }},
              {{"threads"}, [](const OpenMpRegion& region) { return format_count(region.threads); }},
              {{"wall"}, time(&OpenMpRegion::wall_ns)},
              {{"work"}, time(&OpenMpRegion::work_ns)},
              {{"spinning"}, time(&OpenMpRegion::spin_ns)},
              {{"imbalance"}, imbalance},
              {{"region", Align::left}, &OpenMpRegion::name},
              {{"at", Align::left}, short_place<OpenMpRegion>}});
}

void print_probes(const std::vector<Probe>& probes, std::ostream& out, std::size_t max_rows) {
  print_rows(
      out, "Probes", probes, max_rows, &Probe::hits,
      {{{"hits"}, [](const Probe& probe) { return format_count(probe.hits); }},
       {{"slices"}, [](const Probe& probe) { return count_if_any(probe.slices); }},
       {{"dropped"}, [](const Probe& probe) { return count_if_any(probe.dropped); }},
       {{"kind", Align::left},
        [](const Probe& probe) { return probe.key.empty() ? probe.kind : probe.kind + " " + probe.key; }},
       {{"name", Align::left}, &Probe::name},
       {{"at", Align::left}, short_place<Probe>}});
}

void print_scopes(const std::vector<analysis::ScopeTimes>& scopes, std::ostream& out, std::size_t max_rows) {
  using analysis::ScopeTimes;
  const auto time = [](std::int64_t ScopeTimes::* member) {
    return [member](const ScopeTimes& scope) {
      return scope.slices == 0 ? "-" : format_duration(scope.*member);
    };
  };
  print_rows(out, "Scopes", scopes, max_rows, &ScopeTimes::total_ns,
             {{{"count"}, [](const ScopeTimes& scope) { return format_count(scope.count); }},
              {{"total"}, time(&ScopeTimes::total_ns)},
              {{"self"}, time(&ScopeTimes::self_ns)},
              {{"mean"}, time(&ScopeTimes::mean_ns)},
              {{"p99"}, time(&ScopeTimes::p99_ns)},
              {{"max"}, time(&ScopeTimes::max_ns)},
              {{"scope", Align::left}, &ScopeTimes::name},
              {{"at", Align::left}, short_place<ScopeTimes>},
              {{"note", Align::left}, missing_slices}},
             "pprofkit report --scopes");
}

}  // namespace pprofkit::report
