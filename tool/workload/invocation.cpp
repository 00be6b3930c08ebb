#include "workload/invocation.hpp"

#include <algorithm>
#include <cstdlib>

#include <pprofkit/profile/error.hpp>

#include "base/paths.hpp"
#include "workload/test_command.hpp"

namespace pprofkit::workload {
namespace {

namespace fs = std::filesystem;

bool is_twin_binary(const Plan& plan, const fs::path& path) {
  return std::ranges::any_of(plan.binaries, [&path](const std::string& binary) {
    std::error_code ignored;
    return fs::equivalent(binary, path, ignored);
  });
}

// A generated input exists only in the twin until the normal build has been run too. A plugin or a program
// has its probes only there.
std::string in_either_build(const Plan& plan, const std::string& path) {
  const std::string build = plan.build_dir.string() + "/";
  if (plan.build_dir.empty() || !path.starts_with(build)) {
    return path;
  }
  const fs::path in_twin = plan.twin_dir / path.substr(build.size());
  const bool twin_wins = base::is_there(in_twin) && (!base::is_there(path) || is_twin_binary(plan, in_twin));
  return twin_wins ? in_twin.string() : path;
}

std::string argument_in_either_build(const Plan& plan, const std::string& argument,
                                     const fs::path& directory) {
  // A plain word, such as a subcommand, may share its name with a target or a folder by chance.
  if (argument.find_first_of("./") == std::string::npos) {
    return argument;
  }
  const std::string path = (directory / argument).lexically_normal();
  const std::string chosen = in_either_build(plan, path);
  return chosen == path ? argument : chosen;
}

// As a shell would, by blanks, quotes and backslashes, but expanding nothing.
std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && std::string_view(" \t\r\n").find(letter) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!in_word) {
      words.emplace_back();
      in_word = true;
    }
    const bool escapes = letter == '\\' && i + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && (text[i + 1] == '"' || text[i + 1] == '\\')));
    if (escapes) {
      words.back() += text[++i];
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) {
    throw Error("PROFILING_ARGS has a " + std::string(1, quote) +
                " that is not closed: " + std::string(text));
  }
  return words;
}

std::vector<std::string> arguments_of(const Plan& plan, const fs::path& directory) {
  // A command that no CMake project stands behind.
  if (plan.file.empty()) {
    return plan.args;
  }
  const char* text = std::getenv("PROFILING_ARGS");
  std::vector<std::string> arguments = text != nullptr ? split_words(text) : plan.args;
  for (std::string& argument : arguments) {
    argument = argument_in_either_build(plan, argument, directory);
  }
  return arguments;
}

fs::path input_file_of(const Plan& plan, const fs::path& directory) {
  for (const fs::path& base : {directory, plan.source_dir}) {
    const fs::path file = in_either_build(plan, base / plan.input_file);
    if (base::is_there(file)) {
      return file;
    }
  }
  std::string message = "the INPUT_FILE " + plan.input_file.string() + " does not exist";
  if (plan.input_file.is_relative()) {
    message += " in " + directory.string() + " or " + plan.source_dir.string();
  }
  throw Error(message);
}

base::Command load_command(const Plan& plan, const base::Command& program) {
  base::Command load{.arguments = plan.load,
                     .environment = program.environment,
                     .directory = program.directory,
                     .output = program.output,
                     .errors = program.errors,
                     .own_process_group = true};
  // It may be one of the twin's own programs.
  load.environment["PPROFKIT_MODE"] = "off";
  return load;
}

}  // namespace

Invocation invocation_of(const Plan& plan) {
  Invocation invocation;
  if (plan.test.empty()) {
    invocation.program.arguments = {plan.program};
  } else {
    invocation = invocation_of_test(plan);
  }

  base::Command& program = invocation.program;
  for (const std::string& entry : plan.environment) {
    const std::size_t equals = entry.find('=');
    program.environment[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  if (!plan.working_directory.empty()) {
    program.directory = in_either_build(plan, plan.working_directory);
  }
  if (!base::is_there(program.directory)) {
    throw Error("the WORKING_DIRECTORY " + program.directory.string() + " does not exist");
  }
  std::ranges::copy(arguments_of(plan, program.directory), std::back_inserter(program.arguments));
  if (!plan.input_file.empty()) {
    program.input_file = input_file_of(plan, program.directory);
  }
  program.inherit_input = true;
  program.output = plan.is_quiet ? base::Stream::discard : base::Stream::inherit;
  program.errors = plan.is_quiet ? base::Stream::capture : base::Stream::inherit;

  if (!plan.load.empty()) {
    invocation.load = load_command(plan, program);
  }
  return invocation;
}

}  // namespace pprofkit::workload
