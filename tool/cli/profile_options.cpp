#include "cli/profile_options.hpp"

#include <chrono>

#include "load/time.hpp"

namespace pprofkit::cli {
namespace {

// pprof's -symbolize.
void parse_symbolization(const std::string& text, load::Symbolization& symbolization) {
  using symbolize::NameStyle;
  for (const std::string& part : base::split(text, ':')) {
    if (part == "none" || part == "no") {
      symbolization.local = false;
      symbolization.remote = false;
      symbolization.names.reset();
    } else if (part == "local" || part == "fastlocal" || part == "remote") {
      symbolization.remote = part == "remote";
      symbolization.local = part != "remote";
    } else if (part == "force") {
      symbolization.force = true;
    } else if (part == "demangle=default") {
      symbolization.names = NameStyle::brief;
    } else if (part == "demangle=templates") {
      symbolization.names = NameStyle::templates;
    } else if (part == "demangle=full") {
      symbolization.names = NameStyle::full;
    } else if (part == "demangle=none") {
      symbolization.names = NameStyle::mangled;
    } else {
      throw Error("expected none, local, remote, force or demangle=templates|full|none, but found \"" + part +
                  "\"");
    }
  }
}

Target time_target(std::optional<std::int64_t>* time) {
  return [time](const std::string& text) {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    *time = load::parse_time(text, now.count());
  };
}

}  // namespace

void append_group(std::vector<Option>& list, const std::string& group, std::vector<Option> options) {
  for (Option& option : options) {
    option.group = group;
    list.push_back(std::move(option));
  }
}

void add_input_options(std::vector<Option>& list, load::LoadOptions& loading) {
  load::Symbolization& symbolization = loading.symbolization;
  append_group(
      list, "Input",
      {{.name = "mode",
        .value_name = "MODE",
        .help = "Which profile of a run folder to read. By default, the first that it has of " +
                base::join(run::mode_names(), ", ") + ".",
        .target = [&loading](const std::string& text) { loading.mode = run::parse_mode(text); },
        .choices = run::mode_names()},
       {.name = "since",
        .value_name = "TIME",
        .help = "Leave out the profiles of a continuous folder that end before this: 2026-12-25T07:30:00Z, "
                "or 15m for that long ago.",
        .target = time_target(&loading.range.since)},
       {.name = "until",
        .value_name = "TIME",
        .help = "Leave out the profiles of a continuous folder that start at this time or later.",
        .target = time_target(&loading.range.until)},
       {.name = "seconds",
        .value_name = "N",
        .help = "How long a server should profile for.",
        .target = &loading.fetching.seconds},
       {.name = "timeout",
        .value_name = "SECONDS",
        .help = "How long to wait for a server.",
        .target = &loading.fetching.timeout},
       {.name = "keep_callers",
        .help = "In a gperftools CPU profile, keep a caller that nearly all samples share. pprof drops it, "
                "assuming that it is a signal handler.",
        .target = &loading.parsing.keep_callers},
       {.name = "folded_counts",
        .value_name = "N",
        .help = "How many counts end each line of folded stacks: 1, or 2 for before and after. By default "
                "this is detected from the file.",
        .target =
            [&loading](const std::string& text) {
              if (text != "1" && text != "2") {
                throw Error("expected 1 or 2, but found \"" + text + "\"");
              }
              loading.folded_counts = text == "1" ? 1 : 2;
            },
        .choices = {"1", "2"}}});
  append_group(
      list, "Names",
      {{.name = "full_names",
        .help = "Show C++ names with their template arguments and parameters.",
        .target = [&symbolization] { symbolization.names = symbolize::NameStyle::full; }},
       {.name = "symbolize",
        .value_name = "HOW",
        .help = "Where names come from: local (the binaries), remote (the profile's server), force (look "
                "them up again) or none. demangle=templates|full|none sets how C++ names are shown. Join "
                "several with ':'.",
        .target = [&symbolization](const std::string& text) { parse_symbolization(text, symbolization); },
        .choices = {"none", "local", "remote", "force", "demangle=templates", "demangle=full",
                    "demangle=none"}},
       {.name = "binary_path",
        .value_name = "DIR",
        .help = "Look for binaries here first, then in PPROF_BINARY_PATH.",
        .target = list_target(&symbolization.binary_folders, ':')},
       {.name = "debug_path",
        .value_name = "DIR",
        .help = "Look for .build-id/ and debug files here, then in PPROFKIT_DEBUG_PATH and /usr/lib/debug.",
        .target = list_target(&symbolization.debug_folders, ':')}});
}

void add_sample_type_options(std::vector<Option>& list, analysis::Options& options) {
  std::vector<Option> group{{.name = "sample_index",
                             .value_name = "TYPE",
                             .help = "The sample type to use, by name or by position from 0.",
                             .target = &options.sample_index}};
  const auto add_flag = [&](std::string_view flag, std::string_view type, std::string_view help) {
    group.push_back({.name = std::string(flag), .help = std::string(help), .target = [&options, type] {
                       options.sample_index = type;
                     }});
  };
  for (const run::SampleType& type : run::all_sample_types) {
    if (!type.flag_help.empty()) {
      add_flag(type.name, type.name, type.flag_help);
    }
  }
  add_flag("total_delay", "delay", "Time spent waiting for locks.");
  append_group(list, "Sample type", std::move(group));
}

void add_filter_options(std::vector<Option>& list, analysis::Options& options) {
  using profile::Filters;
  const auto filter = [&options](const char* name, std::string Filters::* member, const char* help,
                                 const char* value = "REGEX") {
    const auto add = [&options, member](const std::string& text) {
      options.filters.emplace_back().*member = text;
    };
    return Option{.name = name, .value_name = value, .help = help, .target = add};
  };
  append_group(
      list, "Filters",
      {filter("focus", &Filters::focus, "Keep the samples with a matching function, source file or binary."),
       filter("ignore", &Filters::ignore,
              "Drop the samples with a matching function, source file or binary."),
       filter("hide", &Filters::hide, "Remove matching frames; their cost goes to their callers."),
       filter("show", &Filters::show, "Keep only the matching frames."),
       filter("show_from", &Filters::show_from,
              "Cut off the callers of the first match, and drop samples with none."),
       filter("prune_from", &Filters::prune_from, "Cut off what matching functions call."),
       {.name = "hide_stdlib",
        .help = "Charge the frames of the C and C++ standard libraries to their callers.",
        .target = &options.hide_stdlib},
       filter("tagfocus", &Filters::tagfocus,
              "Keep the samples with a matching label: KEY=REGEX,REGEX or a range such as bytes=4kb:1mb.",
              "LABEL"),
       filter("tagignore", &Filters::tagignore, "Drop the samples with a matching label.", "LABEL"),
       filter("tagshow", &Filters::tagshow, "Keep only the labels with a matching key."),
       filter("taghide", &Filters::taghide, "Remove the labels with a matching key."),
       {.name = "tagroot",
        .value_name = "KEY,...",
        .help = "Add these labels' values as frames above the root.",
        .target = list_target(&options.tag_roots, ',')},
       {.name = "tagleaf",
        .value_name = "KEY,...",
        .help = "Add these labels' values as frames below the leaf.",
        .target = list_target(&options.tag_leaves, ',')}});
}

}  // namespace pprofkit::cli
