#pragma once

#include "shared/arena.hpp"

namespace pprofkit::runtime {

// Maps the arena at a session_variable address, keeping no descriptor. Returns null if that recorder is gone,
// and null with a message if it is there but cannot be used.
shared::Arena* map_arena(const char* address);

}  // namespace pprofkit::runtime
