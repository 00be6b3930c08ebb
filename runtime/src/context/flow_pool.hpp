#pragma once

#include "context/flows.hpp"

namespace pprofkit::runtime {

// What the runtime keeps for a coroutine or a pprofkit_fiber. In a coroutine's frame, it would add a kilobyte
// to the program's own allocations. Its memory is never unmapped.
struct FlowRecord {
  FlowRecord* next_spare;
  std::atomic<std::uint64_t> turn;  // Advances whenever `parked` stops being valid.
  bool is_running;
  bool is_generator;
  std::uint32_t task_id;  // Of the innermost parked frame's task.

  // What the thread had when it resumed the coroutine.
  FlowId outer_flow;
  std::uint32_t outer_slice_base;
  Floor floor;
  shared::LabelSet outer_labels;

  Parked parked;
};

// What a pprofkit_fiber, a pprofkit_coroutine and a pprofkit_flow hold.
struct FlowHandle {
  FlowRecord* record;
};

// All need the caller to be Busy. Null if there is no memory.
FlowRecord* allocate_flow(Thread& thread);
void free_flow(FlowRecord& record);

// For a thread that is ending.
void close_flows(Thread& thread);

}  // namespace pprofkit::runtime
