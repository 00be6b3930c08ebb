#pragma once

#include "core/thread.hpp"

// For each frame, libgcc's unwinder asks _Unwind_Find_FDE how to step over it. While one of our walks runs,
// we answer: with no lock (libgcc's own takes one once a JIT has registered code), and with "the stack ends
// here" wherever going on could read a wild address. Exceptions and every other walk get libgcc's own answer.
namespace pprofkit::runtime {

// This folder's part of a thread: what the unwinder's callback needs to know.
struct Unwinding {
  bool active;
  int frames_of_doubt;  // The interrupted frame and its nearest callers may be half changed.
  bool shortened;
  bool used_our_lookup;
  std::uintptr_t interrupted_at;
  std::uintptr_t signal_return;
};

inline Unwinding& unwinding_of(Thread& thread) {
  return inside<Unwinding>(&thread.unwind);
}

void prepare_frame_lookup();

}  // namespace pprofkit::runtime
