#include <iostream>
#include <memory>

#include "base/output.hpp"
#include "base/paths.hpp"
#include "base/terminal.hpp"
#include "cli/commands.hpp"
#include "cli/profile_options.hpp"
#include "viewer/load.hpp"
#include "viewer/page.hpp"
#include "viewer/server.hpp"

namespace pprofkit::cli {
namespace {

namespace fs = std::filesystem;

struct ViewArguments {
  viewer::Inputs inputs;
  viewer::ViewerOptions serving;
  bool serve = false;
  fs::path output;
};

// Only a folder's own report is called report.html, so that viewing one file never replaces it.
fs::path default_output(const std::vector<std::string>& sources) {
  if (sources.size() == 1 && base::is_folder(sources[0])) {
    return run::RunFolder(sources[0]).page_file();
  }
  const bool is_file = sources.size() == 1 && base::is_file(sources[0]);
  return (is_file ? fs::path(sources[0]).filename().string() : "pprofkit") + ".html";
}

int run_view(ViewArguments& arguments) {
  viewer::Inputs& inputs = arguments.inputs;
  inputs.loading.binary = load::take_binary(inputs.sources);
  const bool is_told_to_serve = arguments.serve || arguments.serving.listen;
  const bool is_terminal = base::is_terminal(std::cout);
  if (!arguments.output.empty() || !(is_told_to_serve || is_terminal)) {
    const fs::path output = arguments.output.empty() ? default_output(inputs.sources) : arguments.output;
    load::refuse_to_overwrite_input(output, inputs.sources, inputs.loading);
    const std::string page = viewer::make_report(viewer::load_document(inputs));
    base::write_output(output, [&](std::ostream& out) { out << page; });
    if (output != "-") {
      std::cout << fs::absolute(output).lexically_normal().string() << '\n';
    }
    if (!is_told_to_serve) {
      return 0;
    }
  }
  arguments.serving.no_browser |= !is_terminal;
  viewer::serve_viewer(inputs, arguments.serving);
  return 0;
}

}  // namespace

Command view_command() {
  auto arguments = std::make_shared<ViewArguments>();
  viewer::Inputs& inputs = arguments->inputs;
  std::vector<Option> options{
      {.name = "base",
       .value_name = "FILE",
       .help = "Compare with this profile or folder. By default, with a run folder's previous run.",
       .target = &inputs.loading.bases},
      {.name = "diff_base", .value_name = "FILE", .target = &inputs.loading.bases, .hidden = true},
      {.name = "source-root",
       .value_name = "DIR",
       .help = "Also show source files under this folder. Repeatable. If neither this nor the run names a "
               "folder, the current one is used.",
       .target = &inputs.options.sources.search},
      {.name = "no-source",
       .help = "Show and save no source code and no instructions.",
       .target = &inputs.without_source},
      {.name = "output",
       .short_name = 'o',
       .value_name = "FILE",
       .help = "Save the page here, as one file that works offline.",
       .target = &arguments->output},
      {.name = "serve", .help = "Serve the page even with no terminal.", .target = &arguments->serve},
      {.name = "listen",
       .value_name = "HOST:PORT",
       .help = "Serve it at this address. Port 0 takes any free one.",
       .target = &arguments->serving.listen},
      {.name = "no-browser",
       .help = "Only print the address.",
       .environment = "PPROFKIT_NO_BROWSER",
       .target = &arguments->serving.no_browser}};
  add_sample_type_options(options, inputs.options);
  add_filter_options(options, inputs.options);
  add_input_options(options, inputs.loading);
  return {
      .name = "view",
      .summary = "Show profiles and traces in the browser",
      .description =
          "On a terminal, serves the page on loopback and opens the browser, until Ctrl-C. With no terminal, "
          "saves the page and prints its path: report.html in a folder, or NAME.html here for a file.\n"
          "A run folder shows every mode that it holds, and a folder recorded with --every shows cost over "
          "time. Any file that report reads works too, and files of the same kind are merged.",
      .options = std::move(options),
      .operands = {.usage = "[BINARY] PROFILE_OR_FOLDER...", .target = &inputs.sources, .at_least = 1},
      .examples = {{"A run, compared with the one before it", "pprofkit view build/pprof/server/cpu"},
                   {"The last hour of a continuous recording", "pprofkit view --since 1h /var/lib/profiles"},
                   {"One file to send, without your source", "pprofkit view --no-source -o report.html out"}},
      .run = [arguments] { return run_view(*arguments); },
  };
}

}  // namespace pprofkit::cli
