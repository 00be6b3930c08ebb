#pragma once

#include "shared/arena.hpp"

// The gperftools engine: starts and stops one of gperftools' own profilers in place of our samplers. Each
// process writes gperftools' files, which the recorder reads when it has ended. With the default engine
// these functions do nothing.
namespace pprofkit::runtime {

// Once the process has joined a recording.
void start_gperftools(const shared::Arena& arena);

// Called by a new thread.
void add_thread_to_gperftools();

// After a DURING function was entered or left.
void follow_during_with_gperftools();

void finish_gperftools();

// For _exit, which may come from a signal handler. If that makes gperftools hang, the process exits anyway.
void finish_gperftools_before_exit(int status);

}  // namespace pprofkit::runtime
