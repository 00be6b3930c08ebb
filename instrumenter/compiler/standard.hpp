#pragma once

#include <string>

#include "compiler/command_line.hpp"

namespace pprofkit::instrument {

// The -std flag that makes clang read the language that this command compiles. The compiler is asked, since
// each has a default of its own. Empty if it does not answer.
std::string standard_flag(const CommandLine& command);

}  // namespace pprofkit::instrument
