#pragma once

#include "context/task_pool.hpp"

// A thread works for one task at a time, and what it uses is charged to that task and to those around it.
namespace pprofkit::runtime {

// Both return the frame's serial for end_task_frame, or 0 if nothing was begun.
std::uint64_t begin_task(Thread& thread, TextId name);
std::uint64_t adopt_task(Thread& thread, Task* task);

void end_task_frame(Thread& thread, std::uint64_t serial);
void end_tasks_after(Thread& thread, std::uint64_t serial);

// All three accept or return null.
Task* hold_task(Task* task);
Task* hold_current_task(Thread& thread);
void release_task(Task* task);

// A label set inside a task describes it too, unless the task already has that key.
void describe_own_task(Thread& thread, shared::Label label);

// For the end of a recording: reports the tasks that are still open, as far as they have come.
void report_unfinished_tasks();

// A new thread gets its creator's labels and task. It adopts the task once it has started.
void inherit_context(Thread& thread, Thread& creator);
void settle_inherited_task(Thread& thread, bool started);

// For a Busy thread that is ending.
void close_meters(Thread& thread);
void reset_meters_in_child();

}  // namespace pprofkit::runtime
