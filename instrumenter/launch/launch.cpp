#include "launch/launch.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/environment.hpp"
#include "embedded.hpp"
#include "launch/built_in_allocator.hpp"
#include "launch/scratch_folder.hpp"
#include "rewrite/probe_code.hpp"

namespace pprofkit::instrument {
namespace {

namespace fs = std::filesystem;

// With several workloads, the run has to name one.
std::string wrapper_source(const Selection& selection) {
  const bool is_single = selection.workloads.size() == 1;
  const bool starts_paused =
      is_single && std::ranges::find(selection.rules, Kind::during, &Rule::kind) != selection.rules.end();
  std::string text(embedded::main_wrapper);
  const auto fill = [&](std::string_view field, const std::string& value) {
    text.replace(text.find(field), field.size(), value);
  };
  fill("@PPROFKIT_DURING@", starts_paused ? "1" : "0");
  fill("\"@PPROFKIT_WORKLOAD@\"", string_literal(is_single ? *selection.workloads.begin() : ""));
  return text;
}

// First and not dropped as unneeded, so that its malloc comes before any other. The copy to link against
// exports no malloc, so the linker still keeps an allocator of the program's own.
std::vector<std::string> runtime_flags() {
  const fs::path folder = base::own_prefix() / "lib";
  const fs::path library = folder / "pprofkit/link/libpprofkit.so";
  if (!fs::exists(library)) {
    throw Error(fmt::format("cannot link: {} is missing; reinstall pprofkit", library.string()));
  }
  return {"-Wl,--push-state,--no-as-needed",
          library,
          "-Wl,--pop-state",
          "-Xlinker",
          "-rpath",
          "-Xlinker",
          folder};
}

int link(const CommandLine& command, const Settings& settings) {
  if (command.has_flag("-static") || command.has_flag("-static-pie")) {
    throw Error("a fully static program cannot load libpprofkit.so; link without -static to profile it");
  }
  const ScratchFolder scratch;
  std::vector<std::string> words = command.compiler;
  const bool is_partial = command.has_flag("-r");
  if (!is_partial) {
    append(words, runtime_flags());
  }
  if (!is_partial && !command.has_flag("-shared") && !command.has_flag("-nostartfiles") &&
      !command.has_flag("-nostdlib")) {
    const fs::path object = scratch.path() / "main_wrapper.o";
    if (const int status = compile_wrapper(command, wrapper_source(settings.selection), object);
        status != 0) {
      return status;
    }
    append(words, {object, "-Wl,--wrap=main,--wrap=_ZN7testing4TestC2Ev,--wrap=_ZN7testing4TestD2Ev"});
  }

  std::string language = "none";
  for (const Argument& argument : command.arguments) {
    language = argument.role == Role::language ? argument.value : language;
    if (argument.role != Role::source) {
      append(words, argument.words);
      continue;
    }
    const std::string object = scratch.path() / fmt::format("{}.o", words.size());
    const std::string product = command.resolve(command.output_for(argument));
    if (const int status = compile(command.compilation_of(argument, object), product, settings);
        status != 0) {
      return status;
    }
    append(words, language == "none" ? std::vector{object} : std::vector<std::string>{"-x", "none", object});
    language = "none";
  }
  // Clang would object to the flags that only the sources needed.
  if (command.find(Role::source) != nullptr) {
    words.emplace_back("-Wno-unused-command-line-argument");
  }
  return link_with_allocator_seen({words, command.directory});
}

int compile_each(const CommandLine& command, const Settings& settings) {
  for (const Argument& source : command.sources()) {
    const std::string object = command.output_for(source);
    if (const int status = compile(command.compilation_of(source, object), command.resolve(object), settings);
        status != 0) {
      return status;
    }
  }
  const bool has_other_inputs = command.find(Role::input) != nullptr;
  return has_other_inputs ? run_as_is({command.without({Role::source}), command.directory}) : 0;
}

}  // namespace

int launch(const Invocation& invocation, const Settings& settings) {
  const CommandLine command(invocation);
  const std::vector<Argument> sources = command.sources();
  const bool has_inputs = !sources.empty() || command.find(Role::input) != nullptr;
  if (!has_inputs || command.find(Role::no_object) != nullptr) {
    return run_as_is(invocation);
  }
  if (command.find(Role::compile_only) == nullptr) {
    return link(command, settings);
  }
  if (sources.size() == 1 && command.find(Role::input) == nullptr) {
    return compile(invocation, command.resolve(command.output_for(sources.front())), settings);
  }
  // Several inputs with -c and -o are an error, which is the compiler's to report.
  const bool is_splittable = !sources.empty() && command.find(Role::output) == nullptr;
  return is_splittable ? compile_each(command, settings) : run_as_is(invocation);
}

}  // namespace pprofkit::instrument
