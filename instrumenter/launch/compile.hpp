#pragma once

#include <filesystem>
#include <string>

#include "compiler/command_line.hpp"
#include "select/selection.hpp"

namespace pprofkit::instrument {

struct Settings {
  Selection selection;
  std::filesystem::path state_folder;  // Empty if no plans are kept.
};

// Runs a command on our own standard streams and returns its status.
int run_as_is(const Invocation& invocation);

// Compiles C code of ours for the machine that a link command is for, without the project's other flags.
int compile_wrapper(const CommandLine& command, const std::string& code, const std::filesystem::path& object);

// Compiles one source to one object, with probes, and returns the compiler's status. `product` is what the
// build tool asked for: the object, or the program that it will be linked into.
int compile(const Invocation& invocation, const std::string& product, const Settings& settings);

}  // namespace pprofkit::instrument
