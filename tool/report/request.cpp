#include "report/request.hpp"

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include <algorithm>
#include <iostream>

#include "base/output.hpp"
#include "base/paths.hpp"
#include "base/terminal.hpp"
#include "load/code_files.hpp"
#include "load/restarts.hpp"
#include "report/chrome_format.hpp"
#include "report/formats.hpp"
#include "report/memory_summary.hpp"
#include "report/run_json.hpp"
#include "report/run_summary.hpp"
#include "report/summary.hpp"
#include "run/facts.hpp"

namespace pprofkit::report {
namespace {

namespace fs = std::filesystem;

using base::is_folder;

void print_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    base::print_warning(warning);
  }
}

bool is_run_table(std::string_view format) {
  return format == "tasks" || format == "states" || format == "summary" || format == "allocations" ||
         format == "leaks";
}

fs::path run_file_of(const std::string& source, const Request& request) {
  const auto file = run::find_run_file(source, request.loading.mode);
  if (!file) {
    throw Error("--" + request.format + " reads run.json, and there is none at " + load::public_name(source) +
                "; give a folder that pprofkit record wrote");
  }
  return *file;
}

void write_memory_table(const Request& request, const std::string& source, const run::Run& run,
                        std::ostream& out) {
  const bool is_leaks = request.format == "leaks";
  if (!run.memory || (is_leaks && !run.memory->leaks)) {
    throw Error(fmt::format("{} has no {}; record with {}", load::public_name(source),
                            is_leaks ? "leak check" : "table of allocations",
                            is_leaks ? "--leaks" : "--mode mem"));
  }
  if (request.as_json) {
    (is_leaks ? write_leaks_json : write_allocations_json)(run, request.options, out);
  } else {
    (is_leaks ? print_leaks : print_allocations)(run, out, request.options.row_limit());
  }
}

void write_run_tables(const Request& request, std::ostream& out) {
  for (const std::string& source : request.sources) {
    const fs::path file = run_file_of(source, request);
    if (request.sources.size() > 1 && !request.as_json) {
      out << (&source == request.sources.data() ? "" : "\n") << load::public_name(source) << ":\n";
    }
    const analysis::Options& options = request.options;
    if (request.format == "summary") {
      if (!run::list_earlier_runs(file.parent_path()).empty()) {
        base::print_warning(
            load::public_name(source) +
            " has several recordings, and the summary is of the last; the other reports add them up");
      }
      request.as_json ? write_summary_json(run::RunFolder(file.parent_path()), options, out)
                      : print_run_summary(file.parent_path(), out);
      continue;
    }
    const run::Run run =
        load::read_run_of(source, request.loading.mode, request.loading.range).value_or(run::Run{});
    print_warnings(run::caveats(run, request.format == "allocations" ? "mem" : request.format));
    if (request.format == "allocations" || request.format == "leaks") {
      write_memory_table(request, source, run, out);
    } else if (request.format == "states") {
      request.as_json ? write_states_json(run, options, out) : print_states(run, out, options.row_limit());
      if (run.states.empty()) {
        base::print_warning(load::public_name(source) + " has no states; set them with pprofkit::set_state");
      }
    } else {
      if (request.as_json) {
        write_tasks_json(run, options, out);
      } else {
        print_tasks(run, out, options.row_limit());
        print_slowest_tasks(run, out, options.node_count ? options.row_limit() : summary_rows);
      }
      if (run.tasks.empty()) {
        base::print_warning(load::public_name(source) +
                            " has no tasks; mark them with pprofkit::Task, or TASKS in profiling_add");
      }
    }
  }
}

bool holds_trace(const std::string& source, std::optional<run::Mode> mode) {
  if (is_folder(source)) {
    return run::RunFolder(source).find(mode).mode == run::Mode::trace;
  }
  // Looking at a pipe would take its first bytes away.
  return base::is_file(source) && trace::is_trace_file(source);
}

trace::Trace read_trace_from(const std::string& source, const load::LoadOptions& loading) {
  if (source == "-" || load::is_url(source)) {
    return trace::parse_trace(load::read_source(source, loading.fetching), load::public_name(source));
  }
  return trace::read_trace(is_folder(source) ? run::RunFolder(source).find(run::Mode::trace).files[0].path
                                             : fs::path(source));
}

void convert_trace(const Request& request) {
  if (request.sources.size() != 1) {
    throw Error("traces cannot be merged; convert one at a time");
  }
  const trace::Trace trace = read_trace_from(request.sources[0], request.loading);
  print_warnings(trace.warnings);
  base::write_output(request.output, [&](std::ostream& out) { write_chrome_trace(trace, out); });
}

void report_scopes(const Request& request) {
  if (request.sources.size() != 1) {
    throw Error("traces cannot be merged; give --scopes one at a time");
  }
  const std::string& source = request.sources[0];
  const trace::Trace trace = read_trace_from(source, request.loading);
  const auto run_file = run::find_run_file(source, run::Mode::trace);
  run::Run run = run_file ? run::read_run(*run_file) : run::Run{};
  std::vector<std::string> warnings = trace.warnings;
  // A later run in another mode leaves the trace, and replaces run.json.
  if (std::ranges::count(run.modes, run::Mode::trace) == 0) {
    run = {};
    warnings.push_back(load::public_name(source) +
                       " is without its run.json, so calls that were throttled or dropped are not counted");
  }
  std::ranges::copy(run::caveats(run, run::mode_name(run::Mode::trace)), std::back_inserter(warnings));
  const std::vector<analysis::ScopeTimes> scopes = analysis::time_scopes(trace, run.probes);
  if (scopes.empty()) {
    warnings.push_back(
        load::public_name(source) +
        " has no scopes; choose functions with FUNCTIONS in profiling_add, or use pprofkit::Region");
  }
  print_warnings(warnings);
  base::write_output(request.output, [&](std::ostream& out) {
    request.as_json ? write_scopes_json(scopes, warnings, request.options, out)
                    : print_scopes(scopes, out, request.options.row_limit());
  });
}

void add_source_roots(const Request& request, const load::LoadOptions& loading, analysis::View& view) {
  std::vector<std::string> sources = request.sources;
  sources.insert(sources.end(), loading.bases.begin(), loading.bases.end());
  for (const std::string& source : sources) {
    try {
      const auto file = run::find_run_file(source, loading.mode);
      const run::Run run = file ? run::read_run(*file) : run::Run{};
      std::ranges::copy(run.source_roots, std::back_inserter(view.options.sources.fallback));
    } catch (const Error&) {
      // Loading the profile has warned of a damaged run.json.
      continue;
    }
  }
}

analysis::View load_view(const Request& request) {
  load::LoadOptions loading = request.loading;
  if (!loading.mode) {
    loading.mode = load::mode_for(request.options.sample_index);
  }
  load::Loaded loaded = load::load_profiles(request.sources, loading);
  print_warnings(loaded.warnings);
  if (loaded.profile.samples.empty() && loading.bases.empty()) {
    base::print_warning("the profile has no samples; the program may have run too briefly");
  }
  analysis::View view = analysis::make_view(std::move(loaded.profile), request.options);
  add_source_roots(request, loading, view);
  print_warnings(view.warnings);
  view.warnings.insert(view.warnings.begin(), loaded.warnings.begin(), loaded.warnings.end());
  return view;
}

}  // namespace

bool has_json_form(std::string_view format) {
  const auto found = std::ranges::find(all_formats(), format, &Format::name);
  return found != all_formats().end() ? found->write_as_json != nullptr
                                      : is_run_table(format) || format == "scopes";
}

void run_report(const Request& request) {
  // A profile may be rewritten in place, as when it is symbolized.
  load::refuse_to_overwrite_input(request.output,
                                  request.format == "proto" ? std::vector<std::string>{} : request.sources,
                                  request.loading);
  if (is_run_table(request.format)) {
    base::write_output(request.output, [&](std::ostream& out) { write_run_tables(request, out); });
    return;
  }
  if (request.format == "scopes") {
    report_scopes(request);
    return;
  }
  if (request.format == "chrome" ||
      (request.format == "json" && holds_trace(request.sources[0], request.loading.mode))) {
    convert_trace(request);
    return;
  }
  const Format& format = find_format(request.format);
  if (format.is_binary && request.output.empty() && base::is_terminal(std::cout)) {
    throw Error("--" + request.format + " is not text; redirect it, or name a file with -o");
  }
  analysis::View view = load_view(request);
  if (format.write == write_disasm) {
    view.code_files = std::make_shared<load::CodeFiles>(request.sources, request.loading);
  }
  if (format.write == write_tags && view.profile.label_sets.size() == 1) {
    base::print_warning("the profile's samples have no labels");
  }
  base::write_output(request.output, [&](std::ostream& out) {
    (request.as_json ? format.write_as_json : format.write)(view, out);
  });
}

}  // namespace pprofkit::report
