#include "context/tasks.hpp"

#include <pprofkit/pprofkit.h>

#include <algorithm>

#include "context/heirs.hpp"
#include "context/labels.hpp"
#include "context/pauses.hpp"
#include "context/timeline.hpp"
#include "core/session.hpp"

namespace pprofkit::runtime {
namespace {

// What a pprofkit_task holds.
struct OpenTask {
  FlowId flow;
  Task* task;
  std::uint64_t serial;
  std::uint32_t id;
};

// Under the thread's meter_mutex.
void charge(Thread& thread, ThreadClock::Reading now) {
  TaskMeter& meter = context_of(thread).tasks;
  const std::uint64_t bytes = thread.local->allocated_bytes.load(relaxed);
  const std::int64_t cpu_used = std::max<std::int64_t>(now.cpu_ns - meter.cpu_at_start, 0);
  const auto bytes_used = static_cast<std::int64_t>(bytes - meter.bytes_at_start);
  for (Task* task = meter.current; task != nullptr; task = task->parent) {
    task->cpu_ns.fetch_add(cpu_used, relaxed);
    if (bytes_used != 0) {
      task->allocated_bytes.fetch_add(bytes_used, relaxed);
    }
    if (task->end_ns.load(relaxed) < now.wall_ns) {
      task->end_ns.store(now.wall_ns, relaxed);
    }
  }
  meter.cpu_at_start = meter.current != nullptr ? meter.cpu_at_start + cpu_used : now.cpu_ns;
  meter.bytes_at_start = bytes;
}

bool is_within(const Task* task, const Task* outer) {
  while (task != nullptr && task != outer) {
    task = task->parent;
  }
  return task != nullptr;
}

// Charges what the threads that are working for a task (for any, if null) have used so far.
void charge_running_threads(const Task* task) {
  const Lock registry(registry_mutex);
  for (Thread& thread : all_threads()) {
    const Lock lock(context_of(thread).meter_mutex);
    if (task != nullptr ? is_within(context_of(thread).tasks.current, task)
                        : context_of(thread).tasks.current != nullptr) {
      charge(thread, {read_thread_cpu(thread.tid), shared::read_clock(CLOCK_MONOTONIC)});
    }
  }
}

void send_task(shared::RecordType type, const Task& task, std::int64_t start_ns, std::int64_t end_ns,
               std::size_t label_count) {
  Thread* thread = local.thread;
  shared::Arena* arena = current_arena();
  const bool whole = type == shared::RecordType::task;
  if (arena == nullptr || arena->paused() || (!whole && !arena->settings.waits)) {
    return;
  }
  const Priority priority = whole && arena->settings.throttle ? Priority::sample : timeline_priority(*arena);
  const std::size_t label_bytes = label_count * sizeof(shared::Label);
  auto* record =
      thread != nullptr && thread->slot != nullptr
          ? thread->events.begin<shared::TaskRecord>(*arena, priority, type, task.name, label_bytes)
          : nullptr;
  if (record == nullptr) {
    const shared::Drop lost_segment =
        arena->settings.trace ? shared::Drop::timeline_events : shared::Drop::task_pauses;
    arena->count(whole ? shared::Drop::tasks : lost_segment);
    return;
  }
  record->id = task.id.load(relaxed);
  record->parent_id = task.parent != nullptr ? task.parent->id.load(relaxed) : 0;
  record->label_count = static_cast<std::uint32_t>(label_count);
  record->start_ns = start_ns;
  record->wall_ns = std::max<std::int64_t>(end_ns - start_ns, 0);
  record->cpu_ns = task.cpu_ns.load(relaxed);
  record->allocated_bytes = task.allocated_bytes.load(relaxed);
  std::memcpy(record + 1, task.labels.items, label_bytes);
  thread->events.commit();
}

void report(const Task& task) {
  if (!task.belongs_to_parent_process) {
    send_task(shared::RecordType::task, task, task.start_ns, task.end_ns.load(relaxed), task.labels.count);
  }
}

// Makes the thread's innermost frame the one that is charged.
void switch_to_top(Thread& thread, ThreadClock::Reading now) {
  TaskMeter& meter = context_of(thread).tasks;
  const TaskFrame top = meter.depth != 0 ? meter.frames[meter.depth - 1] : TaskFrame{};
  const Task* earlier = meter.current;
  const std::int64_t segment_start_ns = meter.segment_start_ns;
  if (waits_are_watched.load(relaxed)) [[unlikely]] {
    note_pause(thread, now);
  }
  {
    const Lock lock(context_of(thread).meter_mutex);
    charge(thread, now);
    meter.current = top.task;
    meter.segment_start_ns = std::max(now.wall_ns, segment_start_ns);
  }
  meter.own = top.adopted ? nullptr : top.task;
  thread.labels.items[task_position].value = top.task != nullptr ? top.task->name : 0;
  if (const shared::Arena* arena = current_arena();
      arena != nullptr && arena->settings.watch_tasks && thread.slot != nullptr) {
    thread.slot->task_start_ns.store(top.task != nullptr ? top.task->start_ns : 0, relaxed);
  }
  if (earlier != nullptr) {
    send_task(shared::RecordType::task_segment, *earlier, segment_start_ns, now.wall_ns, 0);
  }
}

std::uint64_t push_frame(Thread& thread, Task* task, bool adopted, ThreadClock::Reading now) {
  TaskMeter& meter = context_of(thread).tasks;
  meter.frames[meter.depth] = {task, ++meter.last_serial, adopted};
  std::atomic_signal_fence(std::memory_order_seq_cst);
  ++meter.depth;
  switch_to_top(thread, now);
  return meter.last_serial;
}

// A handler that starts the next request from the last one's context would otherwise nest them without end.
// So a task follows, and is no part of, one of its own name whose block has ended.
Task* parent_for(Task* current, TextId name) {
  constexpr int max_nesting = 256;
  int depth = 0;
  for (Task* outer = current; outer != nullptr; outer = outer->parent) {
    if (outer->name == name && outer->block_has_ended.load(relaxed)) {
      return outer->parent;
    }
    ++depth;
  }
  return depth < max_nesting ? current : nullptr;
}

void count_adopter(Task* task, std::int32_t change) {
  for (; task != nullptr; task = task->parent) {
    task->adopters.fetch_add(change);
  }
}

void let_go(Task* task) {
  while (task != nullptr && task->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    Task* parent = task->parent;
    report(*task);
    free_task(*task);
    task = parent;
  }
}

void remove_frame(Thread& thread, std::size_t position) {
  TaskMeter& meter = context_of(thread).tasks;
  const TaskFrame frame = meter.frames[position];
  std::copy(meter.frames + position + 1, meter.frames + meter.depth, meter.frames + position);
  if (position == --meter.depth) {
    switch_to_top(thread, context_of(thread).clock.read());
  }
  end_frame(frame);
}

bool try_to_hold(Task& task) {
  std::int32_t holders = task.holders.load(std::memory_order_acquire);
  while (holders > 0 && !task.holders.compare_exchange_weak(holders, holders + 1)) {
  }
  return holders > 0;
}

bool has_room_for_frame(Thread& thread, const Busy& busy) {
  if (busy.nested() || context_of(thread).tasks.depth == TaskMeter::max_depth) {
    count_drop(shared::Drop::tasks);
    return false;
  }
  return true;
}

void begin_public_task(pprofkit_task* handle, Text name) {
  auto& open = inside<OpenTask>(handle);
  Thread* thread = this_thread();
  open = {0, nullptr, thread != nullptr ? begin_task(*thread, intern(name, task_text)) : 0, 0};
  if (open.serial != 0) {
    open.flow = context_of(*thread).flow;
    open.task = context_of(*thread).tasks.current;
    open.id = open.task->id.load(relaxed);
  }
}

}  // namespace

std::uint64_t begin_task(Thread& thread, TextId name) {
  const Busy busy;
  Task* task = has_room_for_frame(thread, busy) ? allocate_task(thread) : nullptr;
  if (task == nullptr) {
    return 0;
  }
  const ThreadClock::Reading now = context_of(thread).clock.read();
  task->cpu_ns.store(0, relaxed);
  task->allocated_bytes.store(0, relaxed);
  task->end_ns.store(now.wall_ns, relaxed);
  task->start_ns = now.wall_ns;
  task->name = name;
  task->belongs_to_parent_process = false;
  task->block_has_ended.store(false, relaxed);
  task->has_heirs.store(false, relaxed);
  task->parent = hold_task(parent_for(context_of(thread).tasks.current, name));
  copy_labels(task->labels, thread.labels);
  task->labels.items[task_position].value = name;
  task->holders.store(1, std::memory_order_release);
  return push_frame(thread, task, false, now);
}

std::uint64_t adopt_task(Thread& thread, Task* task) {
  const Busy busy;
  if (task == context_of(thread).tasks.current || !has_room_for_frame(thread, busy)) {
    return 0;
  }
  count_adopter(hold_task(task), 1);
  return push_frame(thread, task, true, context_of(thread).clock.read());
}

void end_task_frame(Thread& thread, std::uint64_t serial) {
  const Busy busy;
  for (std::size_t position = context_of(thread).tasks.depth; position-- > 0 && !busy.nested();) {
    if (context_of(thread).tasks.frames[position].serial == serial) {
      // What was begun later is still open, and has been charged as a part of this.
      if (position + 1 != context_of(thread).tasks.depth) {
        report_misuse();
      }
      remove_frame(thread, position);
      return;
    }
  }
}

void end_tasks_after(Thread& thread, std::uint64_t serial) {
  const Busy busy;
  TaskMeter& meter = context_of(thread).tasks;
  while (!busy.nested() && meter.depth != 0 && meter.frames[meter.depth - 1].serial > serial) {
    remove_frame(thread, meter.depth - 1);
  }
}

void follow_top_frame(Thread& thread) {
  TaskMeter& meter = context_of(thread).tasks;
  const TaskFrame top = meter.depth != 0 ? meter.frames[meter.depth - 1] : TaskFrame{};
  if (top.task != meter.current) {
    switch_to_top(thread, context_of(thread).clock.read());
  }
  meter.own = top.adopted ? nullptr : top.task;
  thread.labels.items[task_position].value = top.task != nullptr ? top.task->name : 0;
}

void end_frame(const TaskFrame& frame) {
  if (frame.adopted) {
    count_adopter(frame.task, -1);
  } else {
    frame.task->block_has_ended.store(true, relaxed);
    if (frame.task->has_heirs.load(relaxed)) {
      tell_heirs_of_end(*frame.task);
    }
  }
  let_go(frame.task);
}

void end_outermost_frames(Thread& thread, std::size_t count) {
  for (; count != 0; --count) {
    remove_frame(thread, 0);
  }
}

TaskFrame adopted_frame(Task* held, std::uint64_t serial) {
  count_adopter(held, 1);
  return {held, serial, true};
}

Task* hold_task_if_open(Task* task, std::uint32_t id) {
  if (task == nullptr || !try_to_hold(*task)) {
    return nullptr;
  }
  if (task->id.load(relaxed) != id) {
    let_go(task);
    return nullptr;
  }
  return task;
}

Task* hold_task(Task* task) {
  if (task != nullptr) {
    task->holders.fetch_add(1, relaxed);
  }
  return task;
}

Task* hold_current_task(Thread& thread) {
  return hold_task(context_of(thread).tasks.current);
}

void release_task(Task* task) {
  if (task == nullptr) {
    return;
  }
  this_thread();
  const Busy busy;
  if (!busy.nested()) {
    let_go(task);
  }
}

void describe_own_task(Thread& thread, shared::Label label) {
  const Busy busy;
  if (!busy.nested() && current_arena() != nullptr && label.key != scope_text) {
    const Lock lock(context_of(thread).meter_mutex);
    add_label_if_absent(context_of(thread).tasks.own->labels, label);
  }
}

void report_unfinished_tasks() {
  this_thread();
  const Busy busy;
  charge_running_threads(nullptr);
  const Lock registry(registry_mutex);
  for (Thread& thread : all_threads()) {
    context_of(thread).meter_mutex.lock();
  }
  for_each_task_in_use([](Task& task) {
    if (try_to_hold(task)) {
      report(task);
      if (task.holders.fetch_sub(1, std::memory_order_acq_rel) == 1) {
        Task* parent = task.parent;
        free_task(task);
        let_go(parent);
      }
    }
  });
  for (Thread& thread : all_threads()) {
    context_of(thread).meter_mutex.unlock();
  }
}

void inherit_context(Thread& thread, Thread& creator) {
  context_of(thread).inherited_task = hold_current_task(creator);
  if (Task* task = context_of(thread).inherited_task) {
    task->has_heirs.store(true, relaxed);
  }
  copy_labels(thread.labels, creator.labels);
}

void settle_inherited_task(Thread& thread, bool started) {
  Task* task = context_of(thread).inherited_task;
  if (started && task != nullptr) {
    adopt_task(thread, task);
    look_for_missed_end(thread, *task);
  }
  release_task(task);
}

void close_meters(Thread& thread) {
  return_spare_tasks(thread);
  context_of(thread).clock.close();
  context_of(thread).counters.close();
}

void reset_meters_in_child() {
  task_pool_mutex.reset();
  for_each_task_in_use([](Task& task) { task.belongs_to_parent_process = true; });
  if (local.thread != nullptr) {
    // Perf mappings are not inherited.
    ThreadContext& context = context_of(*local.thread);
    context.clock = {};
    context.counters = {};
    context.meter_mutex.reset();
    context.tasks.cpu_at_start = 0;
  }
}

PPROFKIT_EXPORT void pprofkit_task_begin_n(pprofkit_task* task, const char* name, size_t name_size) {
  begin_public_task(task, {name, name_size});
}

PPROFKIT_EXPORT void pprofkit_task_begin(pprofkit_task* task, const char* name) {
  begin_public_task(task, Text::of(name));
}

PPROFKIT_EXPORT pprofkit_cost pprofkit_task_cost(const pprofkit_task* handle) {
  const auto& open = inside<OpenTask>(handle);
  Thread* thread = this_thread();
  const Busy busy;
  if (open.task == nullptr || thread == nullptr || busy.nested() || open.task->id.load(relaxed) != open.id) {
    return {};
  }
  if (context_of(*thread).flow != open.flow || open.task->adopters.load() != 0) {
    charge_running_threads(open.task);
  }
  const ThreadClock::Reading now = context_of(*thread).clock.read();
  const Lock lock(context_of(*thread).meter_mutex);
  charge(*thread, now);
  return {open.task->cpu_ns.load(relaxed), std::max<std::int64_t>(now.wall_ns - open.task->start_ns, 0),
          open.task->allocated_bytes.load(relaxed), 1};
}

PPROFKIT_EXPORT void pprofkit_task_end(pprofkit_task* handle) {
  auto& open = inside<OpenTask>(handle);
  if (Thread* thread = open.task != nullptr ? thread_running(open.flow) : nullptr) {
    end_task_frame(*thread, open.serial);
  }
  open.task = nullptr;
}

}  // namespace pprofkit::runtime
