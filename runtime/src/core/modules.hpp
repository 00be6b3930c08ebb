#pragma once

#include "shared/arena.hpp"

// A stack names each address by its file and its place in that file, as it is captured. So it does not matter
// what is loaded or unloaded later, and the same code in two processes reads the same.
namespace pprofkit::runtime {

// Turns addresses as run into shared::Frame. Safe in a signal handler.
void encode_frames(shared::Arena& arena, shared::Frame* frames, std::size_t count);

// Whether the executable takes this function from a library.
bool executable_imports(const char* name);

// The same, for the file that holds an address, and for a symbol's version too. True of generated code.
bool module_imports(const void* address, const char* name);

}  // namespace pprofkit::runtime
