#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/command_line.hpp"
#include "select/vocabulary.hpp"

namespace pprofkit::instrument {

// Reads a source and the project's headers as they are written, taking every branch of every condition. That
// is far quicker than starting the preprocessor, and the result holds all that the preprocessor's would.
// Returns nothing where that is not certain: names may be pasted together, or come from a library's macros.
std::optional<Vocabulary> skim(const CommandLine& command, const std::vector<std::string>& roots);

}  // namespace pprofkit::instrument
