#pragma once

#include "compiler/command_line.hpp"
#include "compiler/preprocess.hpp"
#include "parse/protocol.hpp"

namespace pprofkit::instrument {

// Has pprofkit-parse read the compilation. Fills in the request's arguments and project files. A failure to
// parse, or a crash, is noted in the result; a parser that cannot be started throws Error.
ParseResult run_parser(const CommandLine& command, const Preprocessed& unit, ParseRequest request);

}  // namespace pprofkit::instrument
