#include "context/flows.hpp"

#include <algorithm>

#include "context/labels.hpp"
#include "context/states.hpp"
#include "context/tasks.hpp"
#include "context/timeline.hpp"

namespace pprofkit::runtime {
namespace {

constexpr FlowId flow_ids_taken_at_once = 256;

std::atomic<FlowId> flow_ids_taken;

void park_tasks(Thread& thread, std::size_t floor, Parked& parked) {
  TaskMeter& meter = context_of(thread).tasks;
  floor = std::min(floor, meter.depth);
  // The inner tasks hold the outer ones, so those are still charged for as long as the inner ones last.
  while (meter.depth - floor > Parked::max_frames) {
    const TaskFrame outermost = meter.frames[floor];
    std::copy(meter.frames + floor + 1, meter.frames + meter.depth, meter.frames + floor);
    --meter.depth;
    end_frame(outermost);
    count_drop(shared::Drop::tasks);
  }
  parked.frame_count = meter.depth - floor;
  parked.last_serial = meter.last_serial;
  std::copy(meter.frames + floor, meter.frames + meter.depth, parked.frames);
  meter.depth = floor;
}

void unpark_tasks(Thread& thread, const Parked& parked) {
  TaskMeter& meter = context_of(thread).tasks;
  meter.last_serial = std::max(meter.last_serial, parked.last_serial);
  for (TaskFrame frame : std::span(parked.frames, parked.frame_count)) {
    if (frame.borrowed) {
      frame = adopted_frame(hold_task_if_open(frame.task, parked.borrowed_id), frame.serial);
      frame.borrowed = true;
    }
    if (meter.depth == TaskMeter::max_depth) {
      end_frame(frame);
      count_drop(shared::Drop::tasks);
      continue;
    }
    meter.frames[meter.depth] = frame;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    ++meter.depth;
  }
  follow_top_frame(thread);
}

void park_slices(Thread& thread, std::uint32_t floor, Parked& parked) {
  ThreadContext& context = context_of(thread);
  parked.slice_base = context.slice_base - floor;
  parked.slice_count = 0;
  shared::Arena* arena = current_arena();
  if (arena == nullptr || context.open_slices <= floor) {
    return;
  }
  for (std::uint32_t depth = floor; depth < context.open_slices; ++depth) {
    if (depth == ThreadFlows::max_slices || floor > ThreadFlows::max_slices) {
      arena->count(shared::Drop::timeline_events);
      break;
    }
    parked.sites[parked.slice_count++] = context.flows.slice_sites[depth];
  }
  close_slices_above(*arena, thread, floor);
}

// A DURING call keeps the recording on while its flow is parked, so only the threads' counts change.
void unpark_during(Thread& thread, const Parked& parked) {
  if (parked.session_serial == current_serial()) {
    context_of(thread).open_during += parked.during;
  } else {
    set_open_during(thread, context_of(thread).open_during + parked.during);
  }
}

}  // namespace

__attribute__((noinline, cold)) void report_misuse() {
  count_drop(shared::Drop::context_misused);
}

FlowId new_flow_id(Thread& thread) {
  FlowId& next = context_of(thread).flows.next_id;
  if (next % flow_ids_taken_at_once == 0) {
    next = flow_ids_taken.fetch_add(flow_ids_taken_at_once, relaxed) + 1;
  }
  return next++;
}

Floor floor_of(Thread& thread) {
  const ThreadContext& context = context_of(thread);
  return {context.tasks.depth, context.open_slices, context.open_during, context.open_allocators};
}

void start_parked(Parked& parked, FlowId flow, const shared::LabelSet& labels) {
  std::memset(&parked, 0, offsetof(Parked, frames));
  parked.flow = flow;
  copy_labels(parked.labels, labels);
}

void copy_flow_labels(shared::LabelSet& to, Thread& thread) {
  copy_labels(to, thread.labels);
  for (const StateMeter& meter : context_of(thread).states_in_use()) {
    exchange_label(to, meter.label.key, 0);
  }
}

void park(Thread& thread, const Floor& floor, Parked& parked) {
  ThreadContext& context = context_of(thread);
  parked.flow = context.flow;
  copy_flow_labels(parked.labels, thread);
  park_slices(thread, floor.slices, parked);
  park_tasks(thread, floor.tasks, parked);
  parked.during = std::max(context.open_during - floor.during, 0);
  parked.session_serial = current_serial();
  context.open_during -= parked.during;
  parked.allocators = context.open_allocators - floor.allocators;
  context.open_allocators = floor.allocators;
}

void unpark(Thread& thread, const Parked& parked) {
  ThreadContext& context = context_of(thread);
  context.flow = parked.flow;
  context.slice_base = context.open_slices + parked.slice_base;
  unpark_during(thread, parked);
  context.open_allocators += parked.allocators;
  restore_labels(thread, parked.labels);
  unpark_tasks(thread, parked);
  resume_slices(thread, {parked.sites, parked.slice_count});
}

void abandon(Parked& parked) {
  while (parked.frame_count != 0) {
    if (const TaskFrame& frame = parked.frames[--parked.frame_count]; !frame.borrowed) {
      end_frame(frame);
    }
  }
  if (Thread* thread = local.thread; thread != nullptr && parked.during != 0) {
    const std::int32_t own = context_of(*thread).open_during;
    unpark_during(*thread, parked);
    set_open_during(*thread, own);
  }
}

}  // namespace pprofkit::runtime
