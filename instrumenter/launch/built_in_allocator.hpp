#pragma once

#include "compiler/command_line.hpp"

namespace pprofkit::instrument {

// Runs a link command that has the runtime among its libraries, and returns its exit status.
//
// An executable's own malloc comes before the runtime's. So if the result has one, it is linked again with
// --wrap, which sends its own calls through wrappers that count. The loader ignores --wrap, so the exported
// symbols are then made to lead to the wrappers too, for the C library and every other.
int link_with_allocator_seen(const Invocation& invocation);

}  // namespace pprofkit::instrument
