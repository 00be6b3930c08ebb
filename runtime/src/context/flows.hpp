#pragma once

#include "context/thread_context.hpp"

// Takes a flow's context off one thread and puts it on another. Fibers and coroutines both move this way.
//
// A thread's task frames, slices and DURING calls are stacks. A fiber owns them whole, and a coroutine owns
// what lies above the floor at which it was resumed. States belong to the thread, and stay. Every caller must
// be Busy.
namespace pprofkit::runtime {

struct Floor {
  std::size_t tasks;
  std::uint32_t slices;
  std::int32_t during;
  std::int32_t allocators;
};

// A context that no thread has. It holds the tasks of its frames, but for a borrowed one.
struct Parked {
  static constexpr std::size_t max_frames = 12;

  FlowId flow;
  std::uint32_t slice_base;  // Above the floor.
  std::uint32_t slice_count;
  std::int32_t during;
  std::uint32_t session_serial;  // Of the recording that still counts those DURING calls.
  std::uint32_t borrowed_id;     // Of the task in the first frame, if that is borrowed.
  std::int32_t allocators;
  std::uint64_t last_serial;
  std::size_t frame_count;
  TaskFrame frames[max_frames];
  shared::SiteId sites[ThreadFlows::max_slices];
  shared::LabelSet labels;
};

FlowId new_flow_id(Thread& thread);

Floor floor_of(Thread& thread);

// Makes a new flow that has these labels and nothing else.
void start_parked(Parked& parked, FlowId flow, const shared::LabelSet& labels);

// Moves what is above the floor. The caller then gives the thread a flow and labels, and calls
// follow_top_frame before another thread can resume this one.
void park(Thread& thread, const Floor& floor, Parked& parked);

// Puts the context on top of what the thread has.
void unpark(Thread& thread, const Parked& parked);

// Ends what a context that will never be resumed has left open.
void abandon(Parked& parked);

// The thread's labels, without those of its states.
void copy_flow_labels(shared::LabelSet& to, Thread& thread);

}  // namespace pprofkit::runtime
