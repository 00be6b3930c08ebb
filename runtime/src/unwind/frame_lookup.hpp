#pragma once

// For each frame, libgcc's unwinder asks _Unwind_Find_FDE how to step over it. While one of our walks runs,
// we answer: with no lock (libgcc's own takes one once a JIT has registered code), and with "the stack ends
// here" wherever going on could read a wild address. Exceptions and every other walk get libgcc's own answer.
namespace pprofkit::runtime {

void prepare_frame_lookup();

}  // namespace pprofkit::runtime
