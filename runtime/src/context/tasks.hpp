#pragma once

#include "context/task_pool.hpp"

// A thread works for one task at a time, and what it uses is charged to that task and to those around it.
namespace pprofkit::runtime {

// Both return the frame's serial for end_task_frame, or 0 if nothing was begun.
std::uint64_t begin_task(Thread& thread, TextId name);
std::uint64_t adopt_task(Thread& thread, Task* task);

void end_task_frame(Thread& thread, std::uint64_t serial);
void end_tasks_after(Thread& thread, std::uint64_t serial);

// For a Busy caller who moves frames between threads, as flows.hpp does. After a change of the frames, the
// first makes the innermost one the one that is charged. The second ends a frame that no thread has.
void follow_top_frame(Thread& thread);
void end_frame(const TaskFrame& frame);
void end_outermost_frames(Thread& thread, std::size_t count);
// Takes over the caller's hold on the task.
TaskFrame adopted_frame(Task* held, std::uint64_t serial);
// Null if the task that had this id has been reported.
Task* hold_task_if_open(Task* task, std::uint32_t id);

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
