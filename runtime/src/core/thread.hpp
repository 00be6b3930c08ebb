#pragma once

#include <sys/types.h>

#include "context/hardware_counters.hpp"
#include "context/thread_clock.hpp"
#include "core/mutex.hpp"
#include "core/stream.hpp"
#include "shared/arena.hpp"

namespace pprofkit::runtime {

struct Task;
struct Thread;

// Kept small: it takes from the static TLS reserve when the runtime is loaded by dlopen.
struct Local {
  std::atomic<std::uint64_t> allocated_bytes;
  std::atomic<std::uint64_t> next_heap_sample;  // When allocated_bytes gets here, the slow path runs.
  Thread* thread;
  std::atomic<bool> busy;
  bool ended;
  shared::ProcessSlot* slot_for_child;
  std::uint32_t session_at_fork;
};
extern constinit thread_local Local local __attribute__((tls_model("initial-exec")));

// Marks this thread as inside the runtime. If it already was, a signal handler or an allocation has
// interrupted it, and the caller must neither take a lock nor write to the thread's event stream.
class Busy {
 public:
  Busy() : nested_(local.busy.load(relaxed)) {
    local.busy.store(true, relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Busy(const Busy&) = delete;
  ~Busy() { local.busy.store(nested_, std::memory_order_release); }

  bool nested() const { return nested_; }

 private:
  bool nested_;
};

// A task that the thread has begun or adopted. The innermost is charged.
struct TaskFrame {
  Task* task;  // Null for the adoption of a context with no task.
  std::uint64_t serial;
  bool adopted;
};

struct TaskMeter {
  static constexpr std::size_t max_depth = 128;

  Task* current;  // This and the next three are guarded by the thread's meter_mutex.
  std::int64_t cpu_at_start;
  std::uint64_t bytes_at_start;
  std::int64_t segment_start_ns;
  Task* own;  // The current task, if this thread began it.
  std::size_t depth;
  std::uint64_t last_serial;
  Task* spare;
  std::size_t spare_count;
  std::uint32_t next_id;
  TaskFrame frames[max_depth];
};

struct StateMeter {
  static constexpr std::size_t max_keys = 8;

  shared::Label label;
  shared::SiteId site;
  std::uint32_t session_serial;  // Of the recording in which `start` was read.
  std::int64_t start[shared::state_measure_count];
};

// What setjmp notes, for longjmp to restore.
struct JumpMark {
  static constexpr std::size_t max_kept = 16;

  const void* buffer;
  std::uint64_t age;
  bool was_busy;
  std::uint64_t task_serial;
  std::uint32_t open_slices;
  std::int32_t open_during;
  shared::LabelSet labels;
};

// All that the runtime knows of one thread, recording or not. Only that thread uses it, but as noted.
struct Thread {
  shared::LabelSet labels;  // The sampling signal reads it at any instruction.

  // Set under registry_mutex while current_arena() is null or the thread is starting.
  shared::ThreadSlot* slot;
  StreamWriter events;
  StreamWriter samples;  // Written by the sampling signal alone.
  std::uint32_t open_slices;
  std::int32_t open_during;

  std::atomic<bool> sampling;
  std::int64_t sampled_cpu_ns;
  std::int64_t ns_until_sample;
  long sampled_sleeps;
  int timer;
  bool has_timer;

  std::uint32_t heap_session_serial;
  std::uint32_t heap_interval;
  std::uint64_t heap_samples;
  std::uint64_t random;

  // What the unwinder's callback needs to know.
  struct Unwinding {
    bool active;
    int frames_of_doubt;  // The interrupted frame and its nearest callers may be half changed.
    bool shortened;
    bool used_our_lookup;
    std::uintptr_t interrupted_at;
    std::uintptr_t signal_return;
  } unwinding;

  Mutex meter_mutex;  // Another thread takes it to charge the running task or state.
  ThreadClock clock;
  HardwareCounters counters;
  StateMeter states[StateMeter::max_keys];
  std::size_t state_count;
  TaskMeter tasks;

  Local* local;
  pid_t tid;
  Thread* next;
  Thread** previous_link;
  void* entry;
  void* entry_argument;
  Task* inherited_task;
  std::uint64_t origin;
  bool exit_postponed;

  std::uint64_t jump_count;
  std::size_t jump_mark_count;

  // What follows is written before it is read, so it is not cleared for a new thread.
  JumpMark jump_marks[JumpMark::max_kept];
  shared::Frame signal_stack[shared::max_frames];
  shared::Frame call_stack[shared::max_frames];
};

// Guards the list of threads, and their joining and leaving a recording.
extern Mutex registry_mutex;

class ThreadRange {
 public:
  explicit ThreadRange(Thread* first) : thread_(first) {}
  ThreadRange begin() const { return *this; }
  static ThreadRange end() { return ThreadRange(nullptr); }
  Thread& operator*() const { return *thread_; }
  void operator++() { thread_ = thread_->next; }
  bool operator==(const ThreadRange&) const = default;

 private:
  Thread* thread_;
};
ThreadRange all_threads();

Thread* allocate_thread();
void free_thread(Thread& thread);

// Called by the thread itself.
void begin_thread(Thread& thread);
Thread* adopt_foreign_thread();

// Null once the thread has ended, or if there is no memory.
inline Thread* this_thread() {
  Thread* thread = local.thread;
  return thread != nullptr ? thread : adopt_foreign_thread();
}

void reset_threads_in_child();

}  // namespace pprofkit::runtime
