#pragma once

#include "context/thread_context.hpp"
#include "core/texts.hpp"

namespace pprofkit::runtime {

// One request's meter. It is reported, and reused, when the last frame, context or nested task lets go of it.
// Its memory is never unmapped.
struct alignas(64) Task {
  std::atomic<std::int32_t> holders;
  std::atomic<std::int32_t> adopters;  // Frames that have adopted it or a task nested in it.
  std::atomic<std::int64_t> cpu_ns;
  std::atomic<std::int64_t> allocated_bytes;
  std::atomic<std::int64_t> end_ns;  // When a thread last stopped working for it.
  std::int64_t start_ns;
  std::atomic<std::uint32_t> id;  // 0 while unused.
  TextId name;
  Task* parent;                    // Or the next spare task.
  bool belongs_to_parent_process;  // Then the parent reports it.
  std::atomic<bool> block_has_ended;
  std::atomic<bool> has_heirs;  // A thread was started in it.
  shared::LabelSet labels;      // Written by the thread that began it, under its meter_mutex.
};

extern Mutex task_pool_mutex;

// All need the caller to be Busy.
Task* allocate_task(Thread& thread);
void free_task(Task& task);
void return_spare_tasks(Thread& thread);
void for_each_task_in_use(void (*visit)(Task&));

}  // namespace pprofkit::runtime
