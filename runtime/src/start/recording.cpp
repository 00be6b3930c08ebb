#include "start/recording.hpp"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

#include <pprofkit/probe.h>

#include "context/pauses.hpp"
#include "context/sites.hpp"
#include "context/states.hpp"
#include "context/tasks.hpp"
#include "core/arena_mapping.hpp"
#include "core/held_files.hpp"
#include "core/loaded_files.hpp"
#include "core/session.hpp"
#include "core/texts.hpp"
#include "cpu/cpu_sampler.hpp"
#include "gperftools/engine.hpp"
#include "heap/allocator.hpp"
#include "heap/built_in_allocator.hpp"
#include "heap/looks.hpp"
#include "heap/plugins.hpp"
#include "start/threads.hpp"
#include "unwind/walk.hpp"

namespace pprofkit::runtime {

namespace {

// Unlike live_session, this survives a fork and the recorder's death.
std::atomic<shared::Arena*> mapped_arena;

shared::ProcessSlot* claim_process_slot(shared::Arena& arena) {
  shared::ProcessSlot* slot = claim_slot(arena, arena.processes, arena.processes_ever_used);
  if (slot == nullptr) {
    arena.count(shared::Drop::processes);
  }
  return slot;
}

bool can_be_watched(shared::Arena& arena) {
  const std::uint64_t own = shared::own_pid_namespace();
  if (own != 0 && own != arena.pid_namespace) {
    arena.count(shared::Drop::processes);
    return false;
  }
  return true;
}

void begin_process(shared::Arena& arena, shared::ProcessSlot& slot, Coverage coverage) {
  const Busy busy;
  slot.pid = getpid();
  slot.parent_pid = getppid();
  slot.cpu_at_start_ns = coverage == Coverage::from_now ? shared::read_clock(CLOCK_PROCESS_CPUTIME_ID) : 0;
  slot.start_ticks = shared::read_ticks(arena.settings.use_cycle_counter);
  join_text(slot.executable, sizeof slot.executable, {executable_path()});
  prctl(PR_GET_NAME, slot.name);
  slot.state.store(shared::SlotState::live, std::memory_order_release);
  if (arena.settings.wall || arena.settings.leaks) {
    prctl(PR_SET_PTRACER, arena.recorder_pid);
  }
  prepare_cpu_sampler(arena.settings);

  const Lock registry(registry_mutex);
  session.slot = &slot;
  session.is_ending = false;
  ++session.serial;
  for (Thread& thread : all_threads()) {
    open_thread_slot(arena, thread);
  }
  {
    const Lock lock(process_mutex);
    process_stream.open(slot.stream);
    send_all_texts(arena);
    send_all_sites(arena);
    start_heap_sampler(arena);
    live_session.arena.store(&arena, std::memory_order_release);
  }
  for (Thread& thread : all_threads()) {
    start_cpu_timer(arena, thread);
    restart_heap_sampling(thread);
  }
  waits_are_watched = arena.settings.waits;
  __atomic_store_n(&pprofkit_probes_live, 1, __ATOMIC_RELAXED);
}

// Threads announce that they are busy with a plain store, so the other processors must be made to finish it.
void wait_for_writers() {
  if (__libc_single_threaded != 0) {
    return;
  }
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
      syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
    pause_briefly();
  }
  while (true) {
    bool any_busy = false;
    {
      const Lock registry(registry_mutex);
      for (Thread& thread : all_threads()) {
        any_busy = any_busy || (thread.local != &local && (thread.local->busy || thread.sampling));
      }
    }
    if (!any_busy) {
      return;
    }
    pause_briefly();
  }
}

void note_end(const shared::Arena& arena) {
  session.slot->cpu_at_end_ns = shared::read_clock(CLOCK_PROCESS_CPUTIME_ID);
  session.slot->end_ticks = shared::read_ticks(arena.settings.use_cycle_counter);
}

void end_process(shared::Arena& arena) {
  session.is_ending = true;
  settle_all_states();
  report_unfinished_tasks();
  waits_are_watched = false;
  __atomic_store_n(&pprofkit_probes_live, 0, __ATOMIC_RELAXED);
  {
    const Lock lock(process_mutex);
    live_session.arena.store(nullptr);
  }
  wait_for_writers();

  const Lock registry(registry_mutex);
  for (Thread& thread : all_threads()) {
    close_thread_slot(arena, thread);
  }
  const Lock lock(process_mutex);
  stop_heap_sampler();
  note_end(arena);
  session.slot->state.store(shared::SlotState::ended, std::memory_order_release);
}

void wait_for_recorder_files(shared::Arena& arena) {
  const std::uint32_t request = arena.files_requested.fetch_add(1) + 1;
  shared::ring_doorbell(arena);
  for (std::uint32_t written = arena.files_written; written < request && !arena.recorder_died();
       written = arena.files_written) {
    shared::wait_for_change(arena.files_written, written, 50'000'000);
  }
}

void prepare_fork() {
  local.errno_before_fork = errno;
  local.session_at_fork = 0;
  const bool has_thread = this_thread() != nullptr;
  const Busy busy;
  if (shared::Arena* arena = has_thread ? current_arena() : nullptr) {
    const std::int64_t now = shared::read_clock(CLOCK_MONOTONIC);
    if (arena->forks_pending > 0 && !arena->is_fork_pending(now)) {
      arena->forks_pending = 0;
    }
    arena->last_fork_ns = now;
    ++arena->forks_pending;
    local.session_at_fork = current_serial();
    if (!busy.nested()) {
      note_fork(*arena);
    }
  }
  hold_fast_timers();
  errno = 0;
}

void end_pending_fork(shared::Arena& arena) {
  for (std::int32_t count = arena.forks_pending;
       count > 0 && !arena.forks_pending.compare_exchange_weak(count, count - 1);) {
  }
}

// Only errno tells a handler that the fork has failed.
void continue_in_parent() {
  release_fast_timers();
  const Busy busy;
  shared::Arena* arena = current_arena();
  if (errno == 0) {
    errno = local.errno_before_fork;
  } else if (arena != nullptr && local.session_at_fork == current_serial()) {
    end_pending_fork(*arena);
  }
}

void note_if_shrunk(shared::Arena& arena) {
  if (arena.pool_size() < shared::max_chunks && !arena.is_shrinking_noted.exchange(true)) {
    send_note(shared::Drop::pool_shrunk);
  }
}

void continue_in_child() {
  errno = local.errno_before_fork;
  const KeepErrno keep_errno;
  live_session.arena.store(nullptr);
  pprofkit_probes_live = 0;
  waits_are_watched = false;
  Mutex::forget_own_id();
  keep_heap_in_child();
  process_mutex.reset();
  reset_threads_in_child();
  shared::Arena* arena = mapped_arena;
  // Another thread may have ended the recording just before the fork.
  if (arena == nullptr || local.session_at_fork != current_serial() || session.is_ending) {
    stop_heap_sampler();
    mapped_arena = nullptr;
    return;
  }
  if (shared::ProcessSlot* slot = can_be_watched(*arena) ? claim_process_slot(*arena) : nullptr) {
    begin_process(*arena, *slot, Coverage::whole_process);
    restart_states(*local.thread);
  } else {
    stop_heap_sampler();
    mapped_arena = nullptr;
  }
  end_pending_fork(*arena);
}

}  // namespace

bool join_recording(const char* address, Coverage coverage) {
  shared::Arena* arena = map_arena(address);
  if (arena == nullptr) {
    return false;
  }
  Thread* thread = this_thread();
  shared::ProcessSlot* slot =
      thread != nullptr && !arena->closed && can_be_watched(*arena) ? claim_process_slot(*arena) : nullptr;
  if (slot == nullptr) {
    unmap_arena();
    return false;
  }
  madvise(&live_session, sizeof live_session, MADV_WIPEONFORK);
  prepare_walks();
  fit_timers_to_limit(*arena);
  mapped_arena = arena;
  begin_process(*arena, *slot, coverage);
  restart_states(*thread);
  announce_loaded_files();
  note_if_shrunk(*arena);
  if (arena->settings.gperftools == shared::Gperftools::heap ? !heap_is_seen() || allocator_is_built_in()
                                                             : arena->settings.heap && !heap_is_seen()) {
    send_note(shared::Drop::heap_not_seen);
  }
  if (arena->settings.leaks && heap_is_of_sanitizer()) {
    send_note(shared::Drop::leaks_under_sanitizer);
  }
  follow_loaded_plugins();
  start_gperftools(*arena);
  shared::ring_doorbell(*arena);
  return true;
}

void leave_recording(Leaving leaving, bool wait_for_files) {
  shared::Arena* arena = mapped_arena;
  // A signal handler that calls exit() may have interrupted us while we hold a lock.
  if (arena == nullptr || local.busy || session.slot->pid != getpid()) {
    return;
  }
  const KeepErrno keep_errno;
  report_unseen_plugins();
  finish_gperftools();
  wait_for_look_at_exit();
  recorder_is_listening(*arena);
  end_process(*arena);
  mapped_arena = nullptr;
  // Otherwise the recorder is left to notice: waking it is a good part of what a short process would cost.
  if (wait_for_files) {
    wait_for_recorder_files(*arena);
  }
  if (leaving == Leaving::to_go_on) {
    unmap_arena();
  }
}

bool fit_recording_to_limits() {
  const Busy busy;
  shared::Arena* arena = current_arena();
  // The child of a vfork has limits of its own, in its parent's memory.
  if (arena == nullptr || busy.nested() || session.slot->pid != getpid()) {
    return true;
  }
  fit_timers_to_limit(*arena);
  if (!fit_arena(*arena, shared::own_limit(RLIMIT_AS))) {
    return false;
  }
  note_if_shrunk(*arena);
  return true;
}

void note_sudden_exit() {
  // It takes the loader's lock, which only a leak check is worth in what may be a signal handler.
  if (leaks_are_checked()) {
    report_unseen_plugins();
  }
  wait_for_look_at_exit();
  const Busy busy;
  const shared::Arena* arena = current_arena();
  // The child of a vfork sees its parent's session.
  if (arena != nullptr && session.slot->pid == getpid()) {
    note_end(*arena);
  }
}

bool has_joined() {
  return mapped_arena != nullptr;
}

void install_fork_handlers() {
  pthread_atfork(prepare_fork, continue_in_parent, continue_in_child);
}

}  // namespace pprofkit::runtime
