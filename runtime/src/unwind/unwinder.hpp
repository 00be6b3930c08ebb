#pragma once

#include <ucontext.h>

#include <span>

#include "core/thread.hpp"
#include "unwind/trail.hpp"

// The calling thread's stack as a sample carries it: see walk_stack and encode_frames. The frames are in one
// of the thread's buffers.
namespace pprofkit::runtime {

using Stack = std::span<const shared::Frame>;

// For the sampling signal's handler, on the side stack.
Stack capture_interrupted_stack(shared::Arena& arena, Thread& thread, const ucontext_t& context);

// For a Busy caller, on any stack. It starts with frames of the runtime. Changes errno.
Stack capture_call_stack(shared::Arena& arena, Thread& thread, std::size_t max_count = shared::max_frames);

// The same, but it stays on the thread's stack if that has plenty of room, which spares two system calls.
// It starts from the given frame, and leaves a trail.
Stack capture_call_stack_in_place(shared::Arena& arena, Thread& thread, const Registers& start, Trail& trail);

// For a stack that has been written as a sample.
inline void count_if_cut(shared::Arena& arena, Stack stack) {
  if (!stack.empty() && stack.back() == shared::cut_frame) {
    arena.count(shared::Drop::stacks_shortened);
  }
}

}  // namespace pprofkit::runtime
