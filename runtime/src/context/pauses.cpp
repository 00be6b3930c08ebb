#include "context/pauses.hpp"

#include <sys/resource.h>

#include <utility>

#include "context/task_pool.hpp"
#include "core/session.hpp"

namespace pprofkit::runtime {

std::atomic<bool> waits_are_watched;

void note_pause(Thread& thread, ThreadClock::Reading now, shared::PauseKind kind, Waking waking) {
  // Less than this is an interrupt, or the time between reading the two clocks.
  constexpr std::int64_t shortest_pause_ns = 3000;
  PauseMeter& meter = context_of(thread).pauses;
  const ThreadClock::Reading since = std::exchange(meter.since, now);
  const std::int64_t off_ns = now.wall_ns - since.wall_ns - (now.cpu_ns - since.cpu_ns);
  if (off_ns < shortest_pause_ns) {
    return;
  }
  const KeepErrno keep_errno;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const long sleeps = usage.ru_nvcsw - std::exchange(meter.sleeps, usage.ru_nvcsw);
  const long preemptions = usage.ru_nivcsw - std::exchange(meter.preemptions, usage.ru_nivcsw);
  const bool is_continuous = std::exchange(meter.session_serial, current_serial()) == current_serial();
  const Task* task = context_of(thread).tasks.current;
  shared::Arena* arena = current_arena();
  if (task == nullptr || !is_continuous || arena == nullptr || arena->paused() || thread.slot == nullptr) {
    return;
  }
  auto* record = thread.events.begin<shared::PauseRecord>(
      *arena, arena->settings.throttle ? Priority::state : Priority::patient, shared::RecordType::pause,
      task->id.load(relaxed));
  if (record == nullptr) {
    arena->count(shared::Drop::task_pauses);
    return;
  }
  *record = {.header = record->header,
             .start_ns = since.wall_ns,
             .end_ns = now.wall_ns,
             .off_ns = off_ns,
             .woken_ns = waking.time_ns,
             .waker = waking.waker,
             .sleeps = static_cast<std::uint8_t>(std::min(sleeps, 2L)),
             .was_preempted = preemptions > 0,
             .kind = kind};
  thread.events.commit();
}

}  // namespace pprofkit::runtime
