#include "start/threads.hpp"

#include "context/flow_pool.hpp"
#include "context/labels.hpp"
#include "context/states.hpp"
#include "context/tasks.hpp"
#include "context/timeline.hpp"
#include "core/modules.hpp"
#include "cpu/cpu_sampler.hpp"
#include "cpu/sampling_signal.hpp"
#include "gperftools/engine.hpp"
#include "lock/contention.hpp"
#include "openmp/teams.hpp"
#include "unwind/side_stack.hpp"

namespace pprofkit::runtime {
namespace {

pthread_key_t exit_key;
pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

shared::ThreadMemory memory_of(Thread& thread) {
  const AddressRange stack = thread.entry != nullptr ? stacks_of(thread).own : AddressRange{};
  // What comes before the rooms is left out: it has the only pointer to a new thread's argument.
  return {.stack = {stack.start, stack.size},
          .own = {{side_stack_of(thread).start, side_stack_size},
                  {reinterpret_cast<Address>(&thread.cpu), sizeof thread - offsetof(Thread, cpu)}}};
}

void end_thread(void* argument) {
  Thread& thread = *static_cast<Thread*>(argument);
  // Go round once more, so that the program's own key destructors are still profiled.
  if (!thread.exit_postponed) {
    thread.exit_postponed = true;
    pthread_setspecific(exit_key, &thread);
    return;
  }
  end_tasks_after(thread, 0);
  end_states(thread);
  set_open_during(thread, 0);

  const Busy busy;
  abandon_lock_wait(thread);
  close_flows(thread);
  close_meters(thread);
  thread.entry_argument = nullptr;
  local.ended = true;
  local.thread = nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  {
    const Lock registry(registry_mutex);
    if (shared::Arena* arena = current_arena()) {
      close_thread_slot(*arena, thread);
    }
    stop_cpu_timer(thread);
    unlink_thread(thread);
  }
  close_side_stack(thread);
  free_thread(thread);
}

}  // namespace

void open_thread_slot(shared::Arena& arena, Thread& thread) {
  // Each stream keeps a chunk, so a pool that has shrunk serves fewer threads.
  const bool has_room = static_cast<std::size_t>(arena.live_threads) < arena.pool_size() / 2;
  shared::ThreadSlot* slot = has_room ? claim_slot(arena, arena.threads, arena.threads_ever_used) : nullptr;
  thread.slot = slot;
  if (slot == nullptr) {
    arena.count(shared::Drop::threads);
    return;
  }
  restart_cpu_account(thread, current_arena() != nullptr && thread.entry != nullptr);
  restart_timeline(arena, thread);
  thread.events.open(slot->events);
  thread.samples.open(slot->samples);
  slot->process = static_cast<std::uint32_t>(session.slot - arena.processes);
  slot->tid = thread.tid;
  slot->start_ticks = shared::read_ticks(arena.settings.use_cycle_counter);
  slot->origin = thread.origin;
  slot->labels_address = reinterpret_cast<std::uintptr_t>(&thread.labels);
  slot->busy_address = reinterpret_cast<std::uintptr_t>(&thread.local->busy);
  slot->memory = memory_of(thread);
  if (thread.local == &local) {
    refresh_thread_name(thread);
  }
  ++arena.live_threads;
  slot->state.store(shared::SlotState::live, std::memory_order_release);
}

void close_thread_slot(shared::Arena& arena, Thread& thread) {
  stop_cpu_timer(thread);
  if (thread.slot == nullptr) {
    return;
  }
  settle_spinning(arena, thread);
  shared::LabelSet labels;
  clear_labels(labels);
  // Another thread's labels may be changing.
  if (thread.local == &local) {
    refresh_thread_name(thread);
    copy_labels(labels, thread.labels);
  }
  shared::Frame entry = reinterpret_cast<std::uintptr_t>(thread.entry);
  const std::size_t frame_count = entry != 0 ? 1 : 0;
  encode_frames(arena, &entry, frame_count);
  const UnsampledCpu unsampled = arena.paused() ? UnsampledCpu{} : unsampled_cpu(arena, thread);
  {
    const Lock lock(process_mutex);
    const std::uint32_t number = slot_number(arena, thread);
    if (unsampled.is_hidden) {
      process_stream.write_sample(arena, Priority::essential, shared::RecordType::cpu_sample,
                                  {number, unsampled.ns, no_labels});
    } else if (unsampled.kernel_ns != 0) {
      process_stream.write_sample(arena, Priority::essential, shared::RecordType::cpu_sample,
                                  {.thread_slot = number,
                                   .amount = unsampled.kernel_ns,
                                   .labels = no_labels,
                                   .traits = {.in_kernel = true, .beside_fast = true}});
    }
    process_stream.write_sample(
        arena, Priority::essential, shared::RecordType::thread_end,
        {number, unsampled.is_hidden ? 0 : unsampled.ns - unsampled.kernel_ns, labels, &entry, frame_count});
  }
  // Its cells' chunks will be reused like any others: see Arena::take_chunk.
  for (const std::atomic<shared::ChunkId>& page : thread.slot->sites.pages) {
    if (const shared::ChunkId id = page.load(relaxed)) {
      arena.chunks[id].committed.store(0, std::memory_order_release);
    }
  }
  thread.slot->state.store(shared::SlotState::ended, std::memory_order_release);
  thread.slot = nullptr;
}

void begin_thread(Thread& thread) {
  const KeepErrno keep_errno;
  const Busy busy;
  pthread_once(&exit_key_once, [] { pthread_key_create(&exit_key, end_thread); });
  pthread_setspecific(exit_key, &thread);
  open_side_stack(thread);
  thread.local = &local;
  thread.tid = gettid();
  context_of(thread).flow = context_of(thread).flows.own = new_flow_id(thread);
  local.next_heap_sample.store(0, relaxed);
  follow_own_mask(&cpu_timer_of(thread));
  add_thread_to_gperftools();

  const Lock registry(registry_mutex);
  link_thread(thread);
  shared::Arena* arena = current_arena();
  if (arena != nullptr) {
    open_thread_slot(*arena, thread);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  local.thread = &thread;
  if (arena != nullptr) {
    start_cpu_timer(*arena, thread);
  }
}

Thread* adopt_foreign_thread() {
  if (local.ended || local.busy.load(relaxed)) {
    return nullptr;
  }
  Thread* thread = allocate_thread();
  if (thread != nullptr) {
    clear_labels(thread->labels);
    begin_thread(*thread);
  }
  return thread;
}

void reset_threads_in_child() {
  forget_threads();
  reset_meters_in_child();
  forget_lock_waiters_in_child();
  reset_cpu_sampler_in_child();
  if (Thread* thread = local.thread) {
    thread->tid = gettid();
    thread->slot = nullptr;
    link_thread(*thread);
  }
}

}  // namespace pprofkit::runtime
