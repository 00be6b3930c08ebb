#include <memory>

#include <fmt/core.h>

#include "base/format.hpp"
#include "cli/commands.hpp"
#include "cli/service_options.hpp"
#include "record/signal_choice.hpp"
#include "record/supervise/recorder.hpp"

namespace pprofkit::cli {
namespace {

struct RecordArguments {
  record::Options options;
  exports::ServiceOptions services;
  bool has_trace_size = false;
};

std::vector<run::Mode> parse_modes(const std::string& text) {
  std::vector<run::Mode> modes;
  for (const std::string& part : base::split(text, ',')) {
    const std::string_view name = base::trim(part);
    // "off" is for the runtime: a recorder that is asked to run beats it.
    if (!name.empty() && name != "off" && std::ranges::count(modes, run::parse_mode(name)) == 0) {
      modes.push_back(run::parse_mode(name));
    }
  }
  return modes;
}

std::optional<std::int64_t> parse_heap_interval(const std::string& text) {
  if (text == "auto") {
    return std::nullopt;
  }
  const std::optional<std::int64_t> bytes = text == "exact" ? 0 : base::parse_bytes(text);
  if (!bytes || *bytes < 0 || *bytes > (1 << 30)) {
    throw Error("expected auto, exact, or a size up to 1GB such as 64kB, not '" + text + "'");
  }
  return *bytes <= 1 ? 0 : *bytes;
}

std::vector<Option> what_to_record(RecordArguments& arguments) {
  record::Options& options = arguments.options;
  return {
      {.name = "mode",
       .short_name = 'm',
       .value_name = "MODES",
       .help = "What to record, as a list with commas: " + base::join(run::mode_names(), ", ") +
               ". Default: cpu. Unless you attach, --listen, --every and --push add mem.",
       .environment = "PPROFKIT_MODE",
       .target = [&](const std::string& text) { options.modes = parse_modes(text); },
       .choices = run::mode_names()},
      {.name = "output",
       .short_name = 'o',
       .value_name = "DIR",
       .help = "The folder for the files. Default: the current one.",
       .environment = "PPROFKIT_OUTPUT",
       .target = &options.output},
      {.name = "pid",
       .short_name = 'p',
       .value_name = "PID",
       .help = "Attach to this running process instead of starting a command. Only the modes cpu and wall "
               "work, and the process keeps running afterwards.",
       .target = positive_target(&options.pid)},
      {.name = "engine",
       .value_name = "NAME",
       .help = "The sampling engine: pprofkit (the default) or gperftools. gperftools has only the modes cpu "
               "and mem, and no labels.",
       .environment = "PPROFKIT_ENGINE",
       .target =
           [&](const std::string& text) {
             options.gperftools = text == "gperftools";
             if (!options.gperftools && text != "pprofkit") {
               throw Error("expected pprofkit or gperftools, not '" + text + "'");
             }
           },
       .choices = {"pprofkit", "gperftools"}},
      {.name = "frequency",
       .value_name = "HZ",
       .help = "The CPU sampling rate. The limit is 10000 if perf events are allowed, and otherwise the "
               "kernel's tick rate. By default the rate starts high if it can, and falls to 250. With --pid, "
               "--listen, --every or --push it is 250 throughout.",
       .environment = "PPROFKIT_FREQUENCY",
       .target = positive_target(&options.asked_frequency_hz)},
      {.name = "repeat",
       .value_name = "N",
       .help = "Run the program this many times, with the same standard input, and add the runs up.",
       .environment = "PPROFKIT_REPEAT",
       .target = positive_target(&options.repeat)},
      {.name = "signal",
       .value_name = "NAME",
       .help = "The sampling signal, such as SIGPROF or SIGRTMIN+3. Default: SIGURG. Change it only if the "
               "program handles SIGURG by raw system calls.",
       .environment = "PPROFKIT_SIGNAL",
       .target = [&](const std::string& text) { options.signal = record::parse_sampling_signal(text); }},
      {.name = "heap-interval",
       .value_name = "SIZE",
       .help = "The average number of bytes between heap samples, or exact to record every allocation. "
               "Default: auto, which grows from 64 "
               "bytes to 512kB as the program allocates.",
       .environment = "PPROFKIT_HEAP_INTERVAL",
       .target = [&](const std::string& text) { options.heap_interval = parse_heap_interval(text); },
       .choices = {"auto", "exact"}},
      {.name = "no-throttle",
       .help = "Drop no traced calls or heap samples, even if the program has to wait for the recorder.",
       .environment = "PPROFKIT_NO_THROTTLE",
       .target = [&] { options.throttle = false; }},
      {.name = "max-trace-size",
       .value_name = "SIZE",
       .help = "End the trace at this size. Default: 1GB, or no limit with --no-throttle.",
       .environment = "PPROFKIT_MAX_TRACE_SIZE",
       .target =
           [&](const std::string& text) {
             bytes_target(&options.max_trace_bytes).set(text);
             arguments.has_trace_size = true;
           }},
      {.name = "duration",
       .value_name = "TIME",
       .help = "Stop the program after this long, by SIGTERM. With --pid, only the recording stops.",
       .environment = "PPROFKIT_DURATION",
       .target = positive_target(&options.duration)},
      {.name = "grace",
       .value_name = "TIME",
       .help = "How long a program that was asked to stop has before SIGKILL. Default: 5s.",
       .environment = "PPROFKIT_GRACE",
       .target = &options.grace},
      {.name = "quiet",
       .short_name = 'q',
       .help = "Do not print the summary. The warnings are still in run.json.",
       .environment = "PPROFKIT_QUIET",
       .target = &options.quiet},
      {.name = "source-root",
       .value_name = "DIR",
       .help = "A folder of your own sources, which the viewer may show. Repeatable. Default: the current "
               "folder.",
       .environment = "PPROFKIT_SOURCE_ROOT",
       .target =
           [&](const std::string& text) { options.source_roots.push_back(std::filesystem::absolute(text)); }},
      {.name = "leaks",
       .help = "Record every allocation, and at exit find the blocks that nothing points to any more.",
       .target = &options.leaks,
       .group = "Leaks"},
      {.name = "suppressions",
       .value_name = "FILE",
       .help = "Leaks to ignore, as lines of leak:NAME, where NAME is part of a function, file or library. "
               "Implies --leaks.",
       .target = &options.suppressions,
       .group = "Leaks"},
      {.name = "fail-on-leaks",
       .help = "Exit with status 23 if there are leaks, and with 2 if they could not be checked. Implies "
               "--leaks.",
       .target = &options.fail_on_leaks,
       .group = "Leaks"},
      {.name = "flight-recorder",
       .value_name = "TIME",
       .help = "Keep only this much of the trace, in memory, and write it with each snapshot and at the end.",
       .environment = "PPROFKIT_FLIGHT_RECORDER",
       .target = positive_target(&options.flight_recorder),
       .group = "Flight recorder"},
      {.name = "slow-task",
       .value_name = "TIME",
       .help = "Write a snapshot when a task takes longer than this. Turns the flight recorder on.",
       .environment = "PPROFKIT_SLOW_TASK",
       .target = positive_target(&options.slow_task),
       .group = "Flight recorder"},
      {.name = "workload",
       .value_name = "NAME",
       .help = "Enable only this workload's probes.",
       .environment = "PPROFKIT_WORKLOAD",
       .target = &options.workload,
       .group = "Instrumented programs"},
      {.name = "during",
       .help = "Record only while a function that was chosen with DURING is running.",
       .environment = "PPROFKIT_DURING",
       .target = &options.during,
       .group = "Instrumented programs"},
      {.name = "started-by", .value_name = "PID", .target = &options.started_by, .hidden = true},
  };
}

// What it takes the runtime, or starting the program, to do.
void check_attaching(const RecordArguments& arguments) {
  const record::Options& options = arguments.options;
  const record::Options usual;
  if (!options.command.empty() || options.started_by != 0) {
    throw UsageError("give either --pid or a command to run, not both");
  }
  std::vector<std::pair<bool, std::string>> wishes{
      {options.gperftools, "--engine gperftools"},
      {options.repeat != usual.repeat, "--repeat N"},
      {options.signal != usual.signal, "--signal NAME"},
      {options.heap_interval.has_value(), "--heap-interval SIZE"},
      {options.leaks, "--leaks"},
      {options.fail_on_leaks, "--fail-on-leaks"},
      {!options.suppressions.empty(), "--suppressions FILE"},
      {!options.throttle, "--no-throttle"},
      {arguments.has_trace_size, "--max-trace-size SIZE"},
      {options.grace.has_value(), "--grace TIME"},
      {options.flight_recorder.has_value(), "--flight-recorder TIME"},
      {options.slow_task.has_value(), "--slow-task TIME"},
      {!options.workload.empty(), "--workload NAME"},
      {options.during, "--during"}};
  for (const run::Mode mode : options.modes) {
    wishes.emplace(wishes.begin(), mode != run::Mode::cpu && mode != run::Mode::wall,
                   "--mode " + std::string(run::mode_name(mode)));
  }
  for (const auto& [is_wished, words] : wishes) {
    if (is_wished) {
      throw Error(fmt::format(
          "{0} works only on a program that pprofkit starts, with its runtime in it. --pid loads nothing, "
          "and has the modes cpu and wall. Start the program with: pprofkit record {0} -- COMMAND",
          words));
    }
  }
}

int run_record(const RecordArguments& arguments) {
  if (arguments.options.pid != 0) {
    check_attaching(arguments);
  } else if (arguments.options.command.empty() == (arguments.options.started_by == 0)) {
    throw UsageError("record needs a command to run, as in: pprofkit record -- ./app, or a process's --pid");
  }
  record::Options options = arguments.options;
  if (!options.throttle && !arguments.has_trace_size) {
    options.max_trace_bytes = INT64_MAX;
  }
  const exports::ServiceOptions& services = arguments.services;
  if (options.gperftools && services.any()) {
    throw Error(
        "the gperftools engine has a profile only when a process ends, so it cannot serve --listen, --every "
        "or --push. Use the default engine.");
  }
  options.is_continuous = services.any();
  if (options.modes.empty() && services.any() && options.pid == 0) {
    options.modes = {run::Mode::cpu, run::Mode::mem};
  }
  // Intervals are compared by their counts of samples, so they share one rate.
  if (services.any() && !options.asked_frequency_hz) {
    options.asked_frequency_hz = record::usual_frequency_hz;
  }
  return record::record(options, [&](record::LiveRecording& recording, const std::filesystem::path& folder) {
    return exports::make_services(services, folder, recording);
  });
}

}  // namespace

Command record_command() {
  auto arguments = std::make_shared<RecordArguments>();
  std::vector<Option> options = what_to_record(*arguments);
  std::ranges::move(service_options(arguments->services), std::back_inserter(options));
  return {
      .name = "record",
      .summary = "Run a program and profile it",
      .description =
          "It works on any dynamically linked program, without rebuilding. Child processes are recorded too, "
          "and the profiles are written even if the program crashes. The exit status is the program's. To "
          "profile a process that is already running, give --pid and no command.\n"
          "Send SIGUSR1 to the recorder to write a snapshot into a new subfolder. The recording continues.",
      .options = std::move(options),
      .operands = {.usage = "-- COMMAND...", .target = &arguments->options.command, .is_command = true},
      .examples =
          {{"Find what uses the CPU", "pprofkit record -o run -- ./app input.txt"},
           {"Get enough samples of a short program", "pprofkit record --repeat 20 -o run -- ./unit_test"},
           {"Profile a server that is already running", "pprofkit record --pid 1234 --duration 30s -o run"},
           {"Record memory and waiting as well", "pprofkit record --mode cpu,mem,wall -o run -- ./app"},
           {"Find what leaks", "pprofkit record --leaks -o run -- ./app"},
           {"Keep the timeline of any slow request", "pprofkit record --slow-task 200ms -o run -- ./server"},
           {"Serve live profiles, and keep one for every ten seconds",
            "pprofkit record --listen :6060 --every 10s -o run -- ./server"}},
      .run = [arguments] { return run_record(*arguments); },
  };
}

}  // namespace pprofkit::cli
