#pragma once

#include <span>

#include "shared/records.hpp"
#include "unwind/checked_memory.hpp"
#include "unwind/trail.hpp"

namespace pprofkit::runtime {

// Before the first walk.
void prepare_walks();

// Walks the calling thread's stack, from a frame that is still on it, and returns the part of `room` that it
// filled: addresses as run, leaf first. If the stack goes on, or may, the last is shared::cut_frame.
//
// It takes no lock, never faults, and may be called in a signal handler. It needs about 2 kB of stack, and
// changes errno. `thread_stack` saves it system calls, and may be empty.
std::span<shared::Frame> walk_stack(const Registers& start, AddressRange thread_stack,
                                    std::span<shared::Frame> room);

// The same, and it notes what the result depends on.
std::span<shared::Frame> walk_stack(const Registers& start, AddressRange thread_stack,
                                    std::span<shared::Frame> room, Trail& trail);

}  // namespace pprofkit::runtime

// The loader's note of where the first thread's frames begin.
extern "C" void* __libc_stack_end;
