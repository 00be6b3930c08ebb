#pragma once

#include "core/loaded_files.hpp"
#include "unwind/cfi.hpp"
#include "unwind/checked_memory.hpp"

// The ways from a frame's registers to its caller's. Each returns false if it finds none.
namespace pprofkit::runtime {

bool step_by_rule(Registers& registers, const FrameRule& rule, CheckedMemory& memory);

// If the frame is the kernel's, between a signal handler and what it interrupted.
bool step_over_signal(Registers& registers, CheckedMemory& memory);

// For code without CFI. On aarch64 this cannot tell the caller's stack pointer, and leaves it 0.
bool step_by_frame_pointer(Registers& registers, CheckedMemory& memory, FileFinder& files);

}  // namespace pprofkit::runtime
