#include "context/task_pool.hpp"

#include "context/spare_list.hpp"

namespace pprofkit::runtime {

Mutex task_pool_mutex;

namespace {

constexpr std::size_t max_spare_tasks_of_a_thread = 32;
constexpr std::uint32_t ids_taken_at_once = 256;

struct Slab {
  Task tasks[160];
  Slab* next;
};

std::atomic<Slab*> first_slab;
Task* spare_tasks;
std::atomic<std::uint32_t> ids_taken;

constexpr auto push = push_spare<&Task::parent, Task>;
constexpr auto pop = pop_spare<&Task::parent, Task>;

Task* take_from_pool() {
  const Lock lock(task_pool_mutex);
  if (spare_tasks == nullptr) {
    if (auto* slab = static_cast<Slab*>(map_memory(sizeof(Slab)))) {
      slab->next = first_slab;
      first_slab = slab;
      for (Task& task : slab->tasks) {
        push(spare_tasks, task);
      }
    }
  }
  return pop(spare_tasks);
}

}  // namespace

Task* allocate_task(Thread& thread) {
  TaskMeter& meter = context_of(thread).tasks;
  Task* task = pop(meter.spare);
  if (task != nullptr) {
    --meter.spare_count;
  } else {
    task = take_from_pool();
  }
  if (meter.next_id % ids_taken_at_once == 0) {
    meter.next_id = ids_taken.fetch_add(ids_taken_at_once, relaxed) + 1;
  }
  if (task != nullptr) {
    task->id.store(meter.next_id++, relaxed);
  }
  return task;
}

void free_task(Task& task) {
  task.id.store(0, relaxed);
  Thread* thread = local.thread;
  if (thread != nullptr && context_of(*thread).tasks.spare_count < max_spare_tasks_of_a_thread) {
    push(context_of(*thread).tasks.spare, task);
    ++context_of(*thread).tasks.spare_count;
    return;
  }
  const Lock lock(task_pool_mutex);
  push(spare_tasks, task);
}

void return_spare_tasks(Thread& thread) {
  if (context_of(thread).tasks.spare == nullptr) {
    return;
  }
  const Lock lock(task_pool_mutex);
  while (Task* task = pop(context_of(thread).tasks.spare)) {
    push(spare_tasks, *task);
  }
}

void for_each_task_in_use(void (*visit)(Task&)) {
  for (Slab* slab = first_slab; slab != nullptr; slab = slab->next) {
    for (Task& task : slab->tasks) {
      if (task.holders.load(relaxed) > 0) {
        visit(task);
      }
    }
  }
}

}  // namespace pprofkit::runtime
