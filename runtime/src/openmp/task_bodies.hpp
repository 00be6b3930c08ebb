#pragma once

// A thread that waits at a barrier runs the team's OpenMP tasks, and that is work. A task's data belongs to
// the compiler and the OpenMP runtime, and has no room for ours. So each function that is a task's body gets
// a stand-in of its own, which knows what to call.
namespace pprofkit::runtime {

// The body itself outside a team, or if the stand-ins have run out.
const void* stand_in_for(const void* body);

}  // namespace pprofkit::runtime
