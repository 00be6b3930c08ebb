#include "context/fibers.hpp"

#include <pprofkit/pprofkit.h>

#include "context/flow_pool.hpp"
#include "context/labels.hpp"
#include "context/states.hpp"
#include "context/tasks.hpp"
#include "context/timeline.hpp"

namespace pprofkit::runtime {
namespace {

std::atomic<bool> program_names_fibers;

// A fiber's end cannot be seen, so it must not keep open the task that it started in.
void give_back_borrowed_task(Parked& parked) {
  if (parked.frame_count != 0 && parked.frames[0].borrowed) {
    const Task* task = parked.frames[0].task;
    parked.borrowed_id = task != nullptr ? task->id.load(relaxed) : 0;
    end_frame(parked.frames[0]);
  }
}

void end_slices_and_during(Thread& thread) {
  if (shared::Arena* arena = current_arena(); arena != nullptr && context_of(thread).open_slices != 0) {
    close_slices_above(*arena, thread, 0);
  }
  set_open_during(thread, 0);
  context_of(thread).open_allocators = 0;
}

}  // namespace

bool follows_fibers() {
  return !local.busy.load(relaxed) && !program_names_fibers.load(relaxed);
}

bool has_empty_context(Thread& thread) {
  const ThreadContext& context = context_of(thread);
  return thread.labels.count == fixed_label_count && thread.labels.items[scope_position].value == 0 &&
         thread.labels.items[task_position].value == 0 && context.tasks.depth == 0 &&
         context.open_slices == 0 && context.slice_base == 0 && context.open_during == 0 &&
         context.open_allocators == 0;
}

void leave_fiber(Thread& thread, ParkedFiber& fiber, bool bequeaths) {
  const Busy busy;
  ThreadContext& context = context_of(thread);
  fiber.flow = context.flow;
  if (fiber.parked != nullptr) {
    park(thread, {}, *fiber.parked);
    if (!bequeaths) {
      restore_labels(thread, no_labels);
    } else if (Task* task = hold_current_task(thread)) {
      context.tasks.frames[0] = adopted_frame(task, ++context.tasks.last_serial);
      context.tasks.frames[0].borrowed = true;
      context.tasks.depth = 1;
    }
    follow_top_frame(thread);
    give_back_borrowed_task(*fiber.parked);
  }
  context.flow = new_flow_id(thread);
  context.slice_base = 0;
  context.flows.last_parked = &fiber;
  context.flows.last_parked_flow = fiber.flow;
}

void return_to_fiber(const ParkedFiber& fiber) {
  Thread* thread = fiber.parked != nullptr ? this_thread() : local.thread;
  const Busy busy;
  if (thread == nullptr || busy.nested()) {
    return;
  }
  ThreadContext& context = context_of(*thread);
  context.flows.last_parked = nullptr;
  end_slices_and_during(*thread);
  const std::size_t frames_left_behind = context.tasks.depth;
  if (fiber.parked != nullptr) {
    unpark(*thread, *fiber.parked);
  } else {
    context.flow = fiber.flow;
    context.slice_base = 0;
    restore_labels(*thread, no_labels);
  }
  end_outermost_frames(*thread, frames_left_behind);
}

PPROFKIT_EXPORT void pprofkit_fiber_create(pprofkit_fiber* handle) {
  FlowRecord*& record = inside<FlowHandle>(handle).record;
  Thread* thread = this_thread();
  const Busy busy;
  record = thread != nullptr && !busy.nested() ? allocate_flow(*thread) : nullptr;
  if (record == nullptr) {
    return;
  }
  program_names_fibers.store(true, relaxed);
  record->is_running = false;
  Parked& parked = record->parked;
  start_parked(parked, new_flow_id(*thread), no_labels);
  copy_flow_labels(parked.labels, *thread);
  if (Task* task = context_of(*thread).tasks.current) {
    parked.last_serial = 1;
    parked.frames[parked.frame_count++] = {task, parked.last_serial, true, true};
    parked.borrowed_id = task->id.load(relaxed);
  }
}

PPROFKIT_EXPORT void pprofkit_switch_to(pprofkit_fiber* handle) {
  FlowRecord* next = handle != nullptr ? inside<FlowHandle>(handle).record : nullptr;
  Thread* thread = this_thread();
  const Busy busy;
  if (thread == nullptr || busy.nested() || next == context_of(*thread).flows.fiber) {
    return;
  }
  // Another thread has not switched away from it.
  if (next != nullptr && next->is_running) {
    report_misuse();
    next = nullptr;
  }
  ThreadFlows& flows = context_of(*thread).flows;
  flows.home = flows.home != nullptr ? flows.home : allocate_flow(*thread);
  if (flows.home == nullptr || next == flows.fiber) {
    return;
  }
  FlowRecord& from = flows.fiber != nullptr ? *flows.fiber : *flows.home;
  FlowRecord& to = next != nullptr ? *next : *flows.home;
  park(*thread, {}, from.parked);
  unpark(*thread, to.parked);
  give_back_borrowed_task(from.parked);
  from.is_running = false;
  to.is_running = true;
  flows.fiber = next;
}

PPROFKIT_EXPORT void pprofkit_fiber_destroy(pprofkit_fiber* handle) {
  FlowRecord*& record = inside<FlowHandle>(handle).record;
  Thread* thread = this_thread();
  if (record != nullptr && thread != nullptr && context_of(*thread).flows.fiber == record) {
    pprofkit_switch_to(nullptr);
  }
  const Busy busy;
  // A thread that has not switched away from it will still write there.
  if (record != nullptr && !busy.nested() && !record->is_running) {
    abandon(record->parked);
    free_flow(*record);
  }
  record = nullptr;
}

}  // namespace pprofkit::runtime
