#pragma once

#include "shared/arena.hpp"

// The recorder looks at a process's memory from outside, now and then. It would miss a peak that ends between
// two looks, so a process that has grown asks for one, and waits, before it gives much back or exits.
namespace pprofkit::runtime {

void restart_looks();

// With the bytes that a sample stands for. The caller is Busy, and holds no lock.
void note_growing(std::uint64_t bytes);
void note_shrinking(shared::Arena& arena, std::uint64_t bytes);

// In this very process.
bool leaks_are_checked();

// The last look, which is also the leak check. Safe in a signal handler.
void wait_for_look_at_exit();

}  // namespace pprofkit::runtime
