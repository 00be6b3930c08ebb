#pragma once

#include "core/system.hpp"
#include "shared/arena.hpp"

namespace pprofkit::runtime {

// Maps the arena at a session_variable address, keeping no descriptor. Returns null if that recorder is gone,
// and null with a message if it is there but cannot be used.
shared::Arena* map_arena(const char* address);
void unmap_arena();

// Shrinks the arena to a small part of a limit on address space. Returns false, after a message, if it
// cannot.
bool fit_arena(shared::Arena& arena, rlim_t limit);

// Empty if there is none.
AddressRange arena_mapping();

}  // namespace pprofkit::runtime
