#include "core/thread.hpp"

#include <sys/mman.h>

#include "context/labels.hpp"
#include "context/states.hpp"
#include "context/tasks.hpp"
#include "core/session.hpp"
#include "core/thread_slot.hpp"
#include "cpu/cpu_sampler.hpp"
#include "cpu/sampling_signal.hpp"

namespace pprofkit::runtime {

constinit thread_local Local local __attribute__((tls_model("initial-exec"))) = {};
Mutex registry_mutex;

namespace {

constexpr std::size_t max_spare_threads = 32;

Thread* first_thread;
Thread* spare_threads;
std::size_t spare_thread_count;
pthread_key_t exit_key;
pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

void link_thread(Thread& thread) {
  thread.next = first_thread;
  thread.previous_link = &first_thread;
  if (first_thread != nullptr) {
    first_thread->previous_link = &thread.next;
  }
  first_thread = &thread;
}

void unlink_thread(Thread& thread) {
  *thread.previous_link = thread.next;
  if (thread.next != nullptr) {
    thread.next->previous_link = thread.previous_link;
  }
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
  return_spare_tasks(thread);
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
  thread.clock.close();
  thread.counters.close();
  free_thread(thread);
}

}  // namespace

ThreadRange all_threads() {
  return ThreadRange(first_thread);
}

Thread* allocate_thread() {
  void* memory = nullptr;
  {
    const Busy busy;
    const Lock registry(registry_mutex);
    if (spare_threads != nullptr) {
      memory = spare_threads;
      spare_threads = spare_threads->next;
      --spare_thread_count;
    }
  }
  if (memory == nullptr) {
    memory = map_memory(sizeof(Thread));
  }
  if (memory == nullptr) {
    return nullptr;
  }
  std::memset(memory, 0, offsetof(Thread, jump_marks));
  auto* thread = static_cast<Thread*>(memory);
  clear_labels(thread->labels);
  return thread;
}

void free_thread(Thread& thread) {
  const Busy busy;
  const Lock registry(registry_mutex);
  if (spare_thread_count == max_spare_threads) {
    munmap(&thread, sizeof thread);
    return;
  }
  thread.next = spare_threads;
  spare_threads = &thread;
  ++spare_thread_count;
}

void begin_thread(Thread& thread) {
  const KeepErrno keep_errno;
  const Busy busy;
  pthread_once(&exit_key_once, [] { pthread_key_create(&exit_key, end_thread); });
  pthread_setspecific(exit_key, &thread);
  thread.local = &local;
  thread.tid = gettid();
  local.next_heap_sample.store(0, relaxed);
  open_sampling_signal();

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
    begin_thread(*thread);
  }
  return thread;
}

void reset_threads_in_child() {
  registry_mutex.reset();
  first_thread = nullptr;
  if (Thread* thread = local.thread) {
    // Timers and perf mappings are not inherited.
    thread->tid = gettid();
    thread->slot = nullptr;
    thread->has_timer = false;
    thread->clock = {};
    thread->counters = {};
    thread->meter_mutex.reset();
    link_thread(*thread);
  }
}

}  // namespace pprofkit::runtime
