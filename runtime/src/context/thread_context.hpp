#pragma once

#include <span>

#include "context/hardware_counters.hpp"
#include "context/thread_clock.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {

struct FlowRecord;
struct Task;

// A flow is one line of execution: a thread's own, a fiber or a coroutine. Each label, task and slice belongs
// to the flow that began it. 0 is no flow.
using FlowId = std::uint32_t;

// A task that the thread has begun or adopted. The innermost is charged.
struct TaskFrame {
  Task* task;  // Null for the adoption of a context with no task.
  std::uint64_t serial;
  bool adopted;
  bool borrowed;  // What a fiber started with. It does not keep the task open while the fiber is parked.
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

// What the coroutine that last left a thread awaits, in case that is a coroutine that starts next.
struct Offer {
  static constexpr std::size_t max_words = 4;

  const FlowRecord* awaiting;
  std::uint64_t turn;
  std::uintptr_t words[max_words];  // The start of the awaited object.
};

struct ThreadFlows {
  static constexpr std::size_t max_slices = 32;

  FlowId own;
  FlowId next_id;
  shared::SiteId slice_sites[max_slices];  // Of the outermost open slices.
  Offer offer;
  const struct ParkedFiber* last_parked;  // Until another fiber returns to this thread.
  FlowId last_parked_flow;
  FlowRecord* fiber;  // The one that the program has named with switch_to.
  FlowRecord* home;   // Holds the thread's own context meanwhile.
  FlowRecord* spare;
  std::size_t spare_count;
};

// This folder's part of a thread.
struct ThreadContext {
  FlowId flow;
  std::uint32_t slice_base;  // How many of the open slices belong to the flows that resumed this one.
  std::uint32_t open_slices;
  std::int32_t open_during;
  std::int32_t open_allocators;  // Calls of ALLOCATOR functions that will report a block.
  std::uint64_t jump_count;
  std::size_t jump_mark_count;
  Task* inherited_task;

  Mutex meter_mutex;  // Another thread takes it to charge the running task or state.
  ThreadClock clock;
  PauseMeter pauses;
  HardwareCounters counters;
  StateMeter states[StateMeter::max_keys];
  std::size_t state_count;
  ThreadFlows flows;
  TaskMeter tasks;

  std::span<StateMeter> states_in_use() { return {states, state_count}; }
};

inline ThreadContext& context_of(Thread& thread) {
  return inside<ThreadContext>(&thread.context);
}

void report_misuse();

// The calling thread, if it is running the flow. Otherwise what the flow began cannot be ended here.
inline Thread* thread_running(FlowId flow) {
  Thread* thread = local.thread;
  if (thread != nullptr && context_of(*thread).flow == flow) [[likely]] {
    return thread;
  }
  if (thread != nullptr && flow != 0) {
    report_misuse();
  }
  return nullptr;
}

}  // namespace pprofkit::runtime
