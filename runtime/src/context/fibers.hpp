#pragma once

#include "context/flows.hpp"

// A switch of stacks, as the hooks see it. The fiber that leaves keeps its context on its own stack, and puts
// it back when the switch returns. So nothing needs to know which fiber comes next, or when one has ended.
namespace pprofkit::runtime {

struct ParkedFiber {
  FlowId flow;
  Parked* parked;  // Null if it has nothing set.
};

// False if the switch has interrupted the runtime, or the program names its fibers itself.
bool follows_fibers();

// Then a switch needs no room for a Parked.
bool has_empty_context(Thread& thread);

// The thread is left with a new flow, in case the next fiber is a new one. That has the labels and the task
// of the one that leaves if `bequeaths`, and otherwise nothing.
void leave_fiber(Thread& thread, ParkedFiber& fiber, bool bequeaths);

// Ends whatever the calling thread has, and gives it the fiber's context.
void return_to_fiber(const ParkedFiber& fiber);

}  // namespace pprofkit::runtime
