#include <algorithm>
#include <memory>
#include <ostream>

#include "base/output.hpp"
#include "cli/commands.hpp"
#include "cli/profile_options.hpp"
#include "report/formats.hpp"
#include "report/request.hpp"
#include "viewer/load.hpp"
#include "viewer/page.hpp"

namespace pprofkit::cli {
namespace {

using analysis::Granularity;

struct ReportArguments {
  report::Request request;
  std::optional<std::string> format;
  std::vector<std::string> diff_bases;

  void choose_format(const std::string& name) {
    using report::has_json_form;
    if (format &&
        ((name == "json" && has_json_form(*format)) || (*format == "json" && has_json_form(name)))) {
      request.as_json = true;
      format = name == "json" ? *format : name;
    } else if (format && *format != name) {
      throw Error("--" + *format + " is given too; choose one format");
    } else {
      format = name;
    }
  }
};

void add_format_options(std::vector<Option>& list, ReportArguments& arguments) {
  std::vector<Option> group;
  const auto add_flag = [&](const std::string& name, const std::string& help) {
    group.push_back(
        {.name = name, .help = help, .target = [&arguments, name] { arguments.choose_format(name); }});
  };
  for (const report::Format& format : report::all_formats()) {
    const std::string name(format.name);
    add_flag(name, std::string(format.help) + ".");
    if (format.takes_pattern) {
      group.back().value_name = "REGEX";
      group.back().target = [&arguments, name](const std::string& pattern) {
        arguments.choose_format(name);
        arguments.request.options.pattern = pattern;
      };
    }
  }
  add_flag("html", "The interactive viewer, as one HTML file that works offline. It includes source code.");
  add_flag("chrome", "A trace as Chrome's JSON trace events; --json does the same when given a trace.");
  add_flag("tasks", "The exact cost of a run's tasks, and its slowest ones.");
  add_flag("states", "The exact cost of a run's states.");
  add_flag("scopes", "The count and times of each scope and region in a trace.");
  add_flag("allocations", "The sizes and lifetimes of each stack's heap blocks, and what is wasteful.");
  add_flag("leaks", "The leaks that record --leaks found.");
  add_flag("summary", "What record printed at the end of a run.");
  group.push_back(
      {.name = "collapsed", .target = [&arguments] { arguments.choose_format("folded"); }, .hidden = true});
  group.push_back({.name = "output",
                   .short_name = 'o',
                   .value_name = "FILE",
                   .help = "Write here rather than to standard output. If no format is given, the file's "
                           "extension chooses it.",
                   .target = &arguments.request.output});
  append_group(list, "Formats", std::move(group));
}

Target fraction_target(double* fraction) {
  return [fraction](const std::string& text) {
    read_value(text, *fraction);
    if (!(*fraction >= 0 && *fraction <= 1)) {
      throw Error("expected a fraction from 0 to 1, but found \"" + text + "\"");
    }
  };
}

void add_granularity_options(std::vector<Option>& list, analysis::Detail& detail) {
  struct Choice {
    std::string name;
    Granularity granularity;
    std::string help;
  };
  const std::vector<Choice> choices{
      {"functions", Granularity::functions, "A row for each function (the default)."},
      {"filefunctions", Granularity::filefunctions, "A row for each function and file."},
      {"files", Granularity::files, "A row for each source file."},
      {"lines", Granularity::lines, "A row for each source line."},
      {"addresses", Granularity::addresses, "A row for each address."}};
  std::vector<Option> group;
  std::vector<std::string> names;
  for (const Choice& choice : choices) {
    group.push_back({.name = choice.name, .help = choice.help, .target = [&detail, choice] {
                       detail.granularity = choice.granularity;
                     }});
    names.push_back(choice.name);
  }
  const auto choose = [&detail, choices, names](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &Choice::name);
    if (found == choices.end()) {
      throw Error("expected one of " + base::join(names, ", ") + ", but found \"" + text + "\"");
    }
    detail.granularity = found->granularity;
  };
  group.push_back({.name = "granularity",
                   .value_name = "NAME",
                   .help = "The same as the flag with that name.",
                   .target = choose,
                   .choices = names});
  group.push_back({.name = "noinlines",
                   .help = "Charge inlined functions to the function that they were inlined into.",
                   .target = [&detail] { detail.inlines = false; }});
  group.push_back({.name = "showcolumns",
                   .help = "With --lines, give each source column its own row.",
                   .target = &detail.columns});
  append_group(list, "Granularity", std::move(group));
}

void add_display_options(std::vector<Option>& list, analysis::Options& options) {
  append_group(
      list, "Display",
      {{.name = "cum",
        .help = "Sort by cumulative cost, which includes callees.",
        .target = &options.sort_by_cum},
       {.name = "flat",
        .help = "Sort by each function's own cost (the default).",
        .target = [&options] { options.sort_by_cum = false; }},
       {.name = "nodecount",
        .value_name = "N",
        .help = "Show at most this many functions, or all of them if it is 0. Default: 80 in graphs and "
                "trees, and all in tables.",
        .target = &options.node_count},
       {.name = "nodefraction",
        .value_name = "F",
        .help = "Leave out functions that cost less than this fraction of the total. Default: 0.005.",
        .target = fraction_target(&options.node_fraction)},
       {.name = "edgefraction",
        .value_name = "F",
        .help = "Leave out calls that cost less than this fraction of the total. Default: 0.001.",
        .target = fraction_target(&options.edge_fraction)},
       {.name = "trim",
        .help = "--trim=false turns off --nodecount, --nodefraction and --edgefraction.",
        .target = &options.trim},
       {.name = "unit",
        .value_name = "UNIT",
        .help = "ns, us, ms, s, hrs, B, kB, MB, GB, or auto for one that suits each value.",
        .target = &options.unit,
        .choices = {"auto", "ns", "us", "ms", "s", "hrs", "B", "kB", "MB", "GB"}},
       {.name = "show_bytes", .target = [&options] { options.unit = "B"; }, .hidden = true},
       {.name = "relative_percentages",
        .help = "Make percentages relative to the filtered total.",
        .target = &options.relative_percentages},
       {.name = "source_path",
        .value_name = "DIR",
        .help = "Look for source files here.",
        .target = list_target(&options.sources.search, ':')},
       {.name = "trim_path",
        .value_name = "PREFIX",
        .help = "Remove this prefix from source paths.",
        .target = list_target(&options.sources.trim, ':')}});
}

void add_comparison_options(std::vector<Option>& list, ReportArguments& arguments) {
  report::Request& request = arguments.request;
  append_group(
      list, "Comparing",
      {{.name = "base",
        .value_name = "FILE",
        .help = "Subtract this profile: an earlier snapshot of a cumulative one.",
        .target = &request.loading.bases},
       {.name = "diff_base",
        .value_name = "FILE",
        .help = "Show the change from this profile, with percentages of its total.",
        .target = &arguments.diff_bases},
       {.name = "normalize",
        .help = "First scale the profile to the base's total.",
        .target = &request.loading.normalize},
       {.name = "drop_negative", .help = "Show only what grew.", .target = &request.options.drop_negative}});
}

std::string format_of_file(const std::filesystem::path& file) {
  if (file.string().ends_with(".speedscope.json")) {
    return "speedscope";
  }
  if (file.extension() == ".html") {
    return "html";
  }
  if (file.extension() == ".pprof" || file.string().ends_with(".pb.gz") ||
      file.string().ends_with(".pprof.gz")) {
    return "proto";
  }
  for (const report::Format& format : report::all_formats()) {
    if (!format.takes_pattern && file.extension() == "." + std::string(format.name)) {
      return std::string(format.name);
    }
  }
  return "text";
}

int run_report(ReportArguments& arguments) {
  report::Request& request = arguments.request;
  load::LoadOptions& loading = request.loading;
  if (!arguments.diff_bases.empty()) {
    if (!loading.bases.empty()) {
      throw UsageError("--base and --diff_base cannot be used together");
    }
    loading.bases = arguments.diff_bases;
    loading.is_diff_base = true;
  }
  if (loading.normalize && loading.bases.empty() && !load::are_differential(request.sources, loading)) {
    throw UsageError("--normalize needs --base or --diff_base");
  }
  loading.binary = load::take_binary(request.sources);
  request.format = arguments.format.value_or(format_of_file(request.output));
  if (request.format == "html") {
    load::refuse_to_overwrite_input(request.output, request.sources, loading);
    const std::string page =
        viewer::make_report(viewer::load_document({request.sources, loading, request.options}));
    base::write_output(request.output, [&](std::ostream& out) { out << page; });
  } else {
    report::run_report(request);
  }
  return 0;
}

}  // namespace

Command report_command() {
  auto arguments = std::make_shared<ReportArguments>();
  report::Request& request = arguments->request;
  std::vector<Option> options;
  add_format_options(options, *arguments);
  add_sample_type_options(options, request.options);
  add_filter_options(options, request.options);
  add_granularity_options(options, request.options.detail);
  add_display_options(options, request.options);
  add_comparison_options(options, *arguments);
  add_input_options(options, request.loading);
  return {
      .name = "report",
      .summary = "Print or convert profiles",
      .description =
          "A PROFILE is a file, a run folder, an http(s) URL, or - for standard input; several are "
          "merged. The format is detected automatically: pprof, gperftools, jemalloc, perf.data, perf script "
          "or folded stacks. "
          "BINARY is the program that ran, if the profile has only addresses and the program has "
          "moved.\n"
          "The options that pprof also has keep its names, with one dash or two.",
      .options = std::move(options),
      .operands = {.usage = "[BINARY] PROFILE...", .target = &request.sources, .at_least = 1},
      .examples = {{"The costliest functions of a gperftools profile",
                    "pprofkit report --text ./server ts.prof | head"},
                   {"The call graph under one function",
                    "pprofkit report --pdf --focus=HttpSM::main_handler ./server ts.prof > ts.pdf"},
                   {"The cost of each line", "pprofkit report --list 'Parser::next' build/pprof/server/cpu"},
                   {"What changed", "pprofkit report --diff_base old/cpu.pprof new/cpu.pprof"},
                   {"Ten seconds of a running server, by tenant",
                    "pprofkit report --tags --tagshow tenant --seconds 10 http://localhost:6060"}},
      .run = [arguments] { return run_report(*arguments); },
  };
}

}  // namespace pprofkit::cli
