#pragma once

#include "context/task_pool.hpp"

// A thread that inherits a task may outlive the task's block. Its slot then says since when, and the recorder
// judges whether that is long, so a server that is killed is told too.
namespace pprofkit::runtime {

// For a Busy thread that has just ended the block of a task with heirs.
void tell_heirs_of_end(Task& task);

// For a thread that has just adopted the task that it inherited, whose block may have ended already.
void look_for_missed_end(Thread& heir, const Task& task);

}  // namespace pprofkit::runtime
