#include "report/summary.hpp"

#include <algorithm>
#include <ostream>
#include <set>

#include <fmt/core.h>
#include <pprofkit/profile/text.hpp>

#include "analysis/estimate.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "report/memory_summary.hpp"
#include "run/fact_kinds.hpp"

namespace pprofkit::report {
namespace {

using namespace run;
using base::counted;
using base::format_count;
using base::format_duration;

constexpr std::size_t summary_scopes = 20;
constexpr std::size_t summary_slow_tasks = 3;

bool has_mode(const Run& run, Mode mode) {
  return std::ranges::find(run.modes, mode) != run.modes.end();
}

void print_line(std::ostream& out, std::string_view title, const std::string& text) {
  out << base::styled(out, base::Style::bold, fmt::format("{:<7}", title)) << text << '\n';
}

// Each fact is printed once, under the first figure that it affects.
void print_facts(std::vector<Fact>& facts, std::string_view figure, std::ostream& out) {
  std::erase_if(facts, [&](const Fact& fact) {
    const bool is_due = figure.empty() || affects(fact, figure);
    if (is_due) {
      out << "       "
          << base::styled(out, base::Style::yellow, fact.harm == "detail" ? "note: " : "warning: ")
          << printable(fact.text) << '\n';
    }
    return is_due;
  });
}

std::string describe_run(const Run& run) {
  std::string text = format_duration(run.duration_ns);
  if (run.runs.size() > 1) {
    text += " for " + counted(std::ssize(run.runs), "run");
  }
  if (run.totals.threads > 0) {
    text += ", " + counted(run.totals.threads, "thread");
  }
  if (run.processes.size() > 1) {
    text += " in " + counted(static_cast<std::int64_t>(run.processes.size()), "process");
  }
  if (run.engine != Run().engine) {
    text += ", recorded by " + printable(run.engine);
  }
  if (run.exit_signal) {
    text += fmt::format(", ended by signal {}", *run.exit_signal);
  } else if (run.exit_code.value_or(0) != 0) {
    text += fmt::format(", exit status {}", *run.exit_code);
  }
  return text;
}

void advise_on_samples(const Run& run, std::ostream& out) {
  constexpr std::int64_t few_samples = 200;
  constexpr std::int64_t enough_samples = 1000;
  const Totals& totals = run.totals;
  if (totals.cpu_samples == 0 || totals.cpu_samples >= few_samples) {
    return;
  }
  if (run.engine == "perf_events" || run.engine == "ptrace") {
    out << "       With so few samples the percentages are rough. Record for longer, while the process is "
           "busy.\n";
    return;
  }
  const std::int64_t runs =
      std::max<std::int64_t>(std::ssize(run.runs), 1) * enough_samples / totals.cpu_samples;
  const bool can_sample_faster = totals.fast_samples > 0 && run.frequency_hz < 10'000;
  out << fmt::format(
      "       With so few samples the percentages are rough. For about 1,000, use --repeat {0} (in CMake, "
      "REPEAT "
      "{0}).{1}\n",
      runs, can_sample_faster ? " --frequency 10000 gives more too." : "");
}

void print_totals(const Run& run, std::vector<Fact>& facts, std::ostream& out) {
  const Totals& totals = run.totals;
  print_line(out, "Run", describe_run(run));
  print_facts(facts, "all", out);
  if (has_mode(run, Mode::cpu)) {
    std::string text = format_duration(totals.cpu_ns) + " in " + counted(totals.cpu_samples, "sample");
    if (totals.process_cpu_ns > 0) {
      text += "; the kernel counted " + format_duration(totals.process_cpu_ns);
    }
    print_line(out, "CPU", text);
    print_facts(facts, "cpu", out);
    advise_on_samples(run, out);
  }
  if (has_mode(run, Mode::mem)) {
    const bool is_partial = has_fact(run, "heap_samples_dropped");
    const auto figure = [&](std::int64_t value, std::int64_t error, const char* unit) {
      const auto [text, margin] =
          analysis::round_to_error(static_cast<double>(value), static_cast<double>(error), unit);
      return is_partial || margin.empty() ? text : text + " +/- " + margin;
    };
    const std::string peak = run.engine == "gperftools"
                                 ? ""
                                 : "; peak " + figure(totals.peak_bytes, totals.peak_bytes_error, "bytes");
    print_line(
        out, "Heap",
        fmt::format("{}{} allocated in {} object{}{}{}", is_partial ? "at least " : "",
                    figure(totals.allocated_bytes, totals.allocated_bytes_error, "bytes"),
                    figure(totals.allocated_objects, totals.allocated_objects_error, "count"),
                    totals.allocated_objects == 1 ? "" : "s", peak,
                    totals.allocated_bytes_error == 0 ? "" : "; " + counted(totals.heap_samples, "sample")));
    for (const char* affected : {"mem", "resident", "leaks"}) {
      print_facts(facts, affected, out);
    }
  }
  if (has_mode(run, Mode::wall)) {
    print_line(out, "Wall", format_duration(totals.wall_ns) + " summed over threads");
    print_facts(facts, "wall", out);
  }
  if (has_mode(run, Mode::lock)) {
    print_line(out, "Locks",
               totals.lock_delay_ns == 0
                   ? "no thread waited for a pthread mutex or reader-writer lock"
                   : format_duration(totals.lock_delay_ns) + " of waiting, summed over " +
                         counted(totals.lock_contentions, "wait") + "; brief waits are sampled");
    print_facts(facts, "lock", out);
  }
  if (has_mode(run, Mode::trace)) {
    print_line(out, "Trace", counted(totals.slices, "slice"));
    print_facts(facts, "trace", out);
  }
}

void print_throttled(const Run& run, std::ostream& out) {
  std::set<std::string> patterns;
  for (const Probe& probe : run.probes) {
    if (!probe.throttled) {
      continue;
    }
    out << fmt::format("Throttled {}: it is hot and tiny, so {} of its {} slices were dropped.\n",
                       printable(probe.name), format_count(probe.dropped), format_count(probe.hits));
    if (probe.kind != "region") {
      patterns.insert(cmake_quote(printable(probe.name)));
    }
  }
  if (!patterns.empty()) {
    out << "  To remove the cost, add to profiling_add: EXCLUDE "
        << base::join({patterns.begin(), patterns.end()}, " ") << '\n';
  }
  if (std::ranges::any_of(run.probes, &Probe::throttled)) {
    out << "  To keep every slice, set PPROFKIT_NO_THROTTLE=1 or pass --no-throttle.\n";
  }
}

void print_skipped(const Run& run, std::ostream& out) {
  const std::size_t shown = std::min<std::size_t>(run.skipped.size(), summary_rows);
  for (std::size_t i = 0; i < shown; ++i) {
    const SkippedFunction& function = run.skipped[i];
    out << printable(fmt::format("Skipped {} ({}:{}): {}", function.name, function.file, function.line,
                                 function.reason))
        << '\n';
  }
  if (shown < run.skipped.size()) {
    out << fmt::format("  and {} more in run.json\n", run.skipped.size() - shown);
  }
}

}  // namespace

std::string cmake_quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    quoted += c == '"' || c == '\\' || c == '$' ? "\\" : "";
    quoted += c;
  }
  return quoted + "\"";
}

void print_summary(const Run& run, std::ostream& out, const std::vector<analysis::ScopeTimes>& scopes) {
  std::vector<Fact> facts = run.facts;
  print_totals(run, facts, out);
  print_memory_findings(run, out);
  print_tasks(run, out, summary_rows);
  if (std::ranges::any_of(run.tasks, [](const Task& task) { return task.time.has_value(); })) {
    print_slowest_tasks(run, out, summary_slow_tasks);
  }
  print_facts(facts, "tasks", out);
  print_states(run, out, summary_rows);
  print_facts(facts, "states", out);
  print_openmp_regions(run, out, summary_rows);
  print_facts(facts, "openmp", out);
  print_scopes(scopes, out, summary_scopes);
  std::vector<Probe> others = run.probes;
  std::erase_if(others, [&](const Probe& probe) { return probe.slices > 0 && !scopes.empty(); });
  print_probes(others, out, summary_rows);
  print_facts(facts, "probes", out);
  print_throttled(run, out);
  print_skipped(run, out);
  print_facts(facts, "", out);
  for (const std::string& warning : run.warnings) {
    if (std::ranges::count(run.facts, warning, &Fact::text) == 0) {
      out << base::styled(out, base::Style::yellow, "warning: ") << printable(warning) << '\n';
    }
  }
}

}  // namespace pprofkit::report
