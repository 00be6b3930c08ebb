#pragma once

#include <csignal>

// Shares the sampling signal with the program.
//
// It is SIGURG, which leaves SIGPROF to the program and is ignored by default: no child, and no program that
// resets every handler, can die of it. A handler that the program installs is remembered and called for any
// SIGURG that is not ours. Blocking every signal, as servers do in their workers, leaves this one open.
namespace pprofkit::runtime {

inline constexpr int sampling_signal = SIGURG;

void take_over_sampling_signal(void (*handler)(int, siginfo_t*, void*));

// From our handler. Returns false if the program has no handler of its own.
bool pass_signal_to_program(siginfo_t* info, void* context);

// For a thread that was born with every signal blocked.
void open_sampling_signal();

}  // namespace pprofkit::runtime
