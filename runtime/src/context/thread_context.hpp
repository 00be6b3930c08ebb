#pragma once

#include <span>

#include "context/hardware_counters.hpp"
#include "context/thread_clock.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {

struct Task;

// A task that the thread has begun or adopted. The innermost is charged.
struct TaskFrame {
  Task* task;  // Null for the adoption of a context with no task.
  std::uint64_t serial;
  bool adopted;
};

struct TaskMeter {
  static constexpr std::size_t max_depth = 128;

  Task* current;  // This and the next three are guarded by the thread's meter_mutex.
  std::int64_t cpu_at_start;
  std::uint64_t bytes_at_start;
  std::int64_t segment_start_ns;
  Task* own;  // The current task, if this thread began it.
  std::size_t depth;
  std::uint64_t last_serial;
  Task* spare;
  std::size_t spare_count;
  std::uint32_t next_id;
  TaskFrame frames[max_depth];
};

struct PauseMeter {
  ThreadClock::Reading since;
  long sleeps;
  long preemptions;
  std::uint32_t session_serial;  // Of the recording in which those were read.
};

struct StateMeter {
  static constexpr std::size_t max_keys = 8;

  shared::Label label;
  shared::SiteId site;
  std::uint32_t session_serial;  // Of the recording in which `start` was read.
  std::int64_t start[shared::state_measure_count];
};

// This folder's part of a thread.
struct ThreadContext {
  std::uint32_t open_slices;
  std::int32_t open_during;
  std::uint64_t jump_count;
  std::size_t jump_mark_count;
  Task* inherited_task;

  Mutex meter_mutex;  // Another thread takes it to charge the running task or state.
  ThreadClock clock;
  PauseMeter pauses;
  HardwareCounters counters;
  StateMeter states[StateMeter::max_keys];
  std::size_t state_count;
  TaskMeter tasks;

  std::span<StateMeter> states_in_use() { return {states, state_count}; }
};

inline ThreadContext& context_of(Thread& thread) {
  return inside<ThreadContext>(&thread.context);
}

}  // namespace pprofkit::runtime
