#include "context/heirs.hpp"

#include "core/session.hpp"

namespace pprofkit::runtime {
namespace {

// Under registry_mutex.
void mark_slot(Thread& heir, const Task& task) {
  if (current_arena() != nullptr && heir.slot != nullptr) {
    shared::EndedBlock& block = heir.slot->inherited_block;
    block.name.store(task.name, relaxed);
    block.start_ns.store(task.start_ns, relaxed);
    block.end_ns.store(shared::read_clock(CLOCK_MONOTONIC), std::memory_order_release);
  }
}

}  // namespace

void tell_heirs_of_end(Task& task) {
  // Unlike a load, this makes sure that either we see a new heir's adoption or it sees the end.
  if (task.adopters.fetch_add(0) == 0) {
    return;
  }
  const Lock registry(registry_mutex);
  for (Thread& thread : all_threads()) {
    if (context_of(thread).inherited_task == &task) {
      mark_slot(thread, task);
    }
  }
}

void look_for_missed_end(Thread& heir, const Task& task) {
  if (task.block_has_ended.load()) {
    const Busy busy;
    const Lock registry(registry_mutex);
    mark_slot(heir, task);
  }
}

}  // namespace pprofkit::runtime
