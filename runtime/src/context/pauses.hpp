#pragma once

#include "context/thread_context.hpp"

// The times at which a thread that works for a task is off the processor. Its clocks say how long that was,
// its count of context switches whether it slept, and the wrappers of waiting functions what it slept for.
namespace pprofkit::runtime {

// Whether the recording wants to know of waits for locks, and of tasks' pauses.
extern std::atomic<bool> waits_are_watched;

// When a wait could have ended, and who saw to that.
struct Waking {
  std::int64_t time_ns = 0;  // 0 if unknown.
  std::uint32_t waker = 0;   // A thread's slot plus one.
};

// The calling thread, if its pauses count and it is not inside the runtime.
inline Thread* thread_in_watched_task() {
  Thread* thread = waits_are_watched.load(relaxed) ? local.thread : nullptr;
  return thread != nullptr && context_of(*thread).tasks.current != nullptr && !local.busy.load(relaxed) &&
                 !thread->sampling.load(relaxed)
             ? thread
             : nullptr;
}

// Reports the time off the processor since the last call. So call it before a known wait, with no kind, and
// again after it. For a Busy caller.
void note_pause(Thread& thread, ThreadClock::Reading now, shared::PauseKind kind = shared::PauseKind::unknown,
                Waking waking = {});

}  // namespace pprofkit::runtime
