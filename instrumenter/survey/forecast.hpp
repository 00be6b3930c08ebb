#pragma once

#include <string>
#include <vector>

#include "compiler/command_line.hpp"
#include "select/selection.hpp"

namespace pprofkit::instrument {

// Warnings, before a build, about the rules that seem to match nothing and the named functions that will get
// no probe. It searches the project's text, and parses only the few files where that looks doubtful. Macros
// and generated files can define what it does not see, so the last word is the build's.
std::vector<std::string> forecast(const std::vector<Rule>& rules, const std::vector<std::string>& roots,
                                  const std::vector<CommandLine>& commands);

}  // namespace pprofkit::instrument
