#include <iostream>
#include <memory>
#include <set>

#include "base/terminal.hpp"
#include "cli/commands.hpp"
#include "cli/service_options.hpp"
#include "export/push/push_files.hpp"

namespace pprofkit::cli {
namespace {

struct PushArguments {
  exports::PushOptions push{.patience = std::chrono::seconds(20)};
  exports::PushFilesOptions files;
};

int run_push(const PushArguments& arguments) {
  if (arguments.push.url.empty()) {
    throw UsageError("missing --url, the address of the Pyroscope server");
  }
  if (arguments.files.inputs.empty() == arguments.push.spool.empty()) {
    throw UsageError("give either profiles or --spool");
  }
  std::set<std::string> said;
  const exports::Warn warn = [&](const std::string& message) {
    if (said.insert(message).second) {
      base::print_warning(message);
    }
  };
  if (arguments.files.inputs.empty()) {
    exports::push_spool(arguments.push, std::cout, warn);
  } else {
    exports::push_files(arguments.push, arguments.files, std::cout, warn);
  }
  return 0;
}

}  // namespace

Command push_command() {
  auto arguments = std::make_shared<PushArguments>();
  exports::PushOptions& push = arguments->push;
  std::vector<Option> options = upload_options(push, "");
  options.insert(options.begin(), {.name = "url",
                                   .value_name = "URL",
                                   .help = "The server, such as http://localhost:4040.",
                                   .environment = "PPROFKIT_PUSH",
                                   .target = &push.url});
  options.insert(options.end(),
                 {{.name = "retry-for",
                   .value_name = "TIME",
                   .help = "Give up on a failing request after this long. Default 20s.",
                   .target = &push.patience},
                  {.name = "differences",
                   .help = "The heap profiles already hold differences; send them as they are.",
                   .target = &arguments->files.are_differences},
                  {.name = "keep-time",
                   .help = "Send a profile's own time even if it is over an hour ago.",
                   .target = &arguments->files.keep_time},
                  {.name = "spool",
                   .value_name = "DIR",
                   .help = "Send what 'record --push' left unsent in this folder.",
                   .target = &push.spool}});
  return {
      .name = "push",
      .summary = "Upload profiles to Grafana Pyroscope",
      .description =
          "Takes profiles in any format that 'report' reads, and the folders of recordings. Give the heap "
          "snapshots of one process oldest first: each is sent as its growth since the one before.",
      .options = std::move(options),
      .operands = {.usage = "[BINARY] PROFILE...", .target = &arguments->files.inputs},
      .examples = {{"Upload a CPU profile",
                    "pprofkit push --url http://localhost:4040 --service shop cpu.pprof"},
                   {"Send what a recorder could not",
                    "pprofkit push --url http://localhost:4040 --spool out/spool"}},
      .run = [arguments] { return run_push(*arguments); },
  };
}

}  // namespace pprofkit::cli
