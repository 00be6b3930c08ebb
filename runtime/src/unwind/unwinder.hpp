#pragma once

#include <ucontext.h>

#include "core/thread.hpp"

// Walks the calling thread's stack, with no lock and no allocation.
namespace pprofkit::runtime {

// Addresses as run, leaf first, in one of the thread's buffers.
struct Stack {
  shared::Frame* frames;
  std::size_t count;
  bool shortened;
};

void prepare_unwinder();

// From the sampling signal's handler, whose return address is `signal_return`.
Stack capture_interrupted_stack(Thread& thread, const ucontext_t& context, const void* signal_return);

// For a Busy caller. It starts with frames of the runtime.
Stack capture_call_stack(Thread& thread, std::size_t max_count);

}  // namespace pprofkit::runtime
