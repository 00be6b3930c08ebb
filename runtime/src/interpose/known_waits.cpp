#include "interpose/known_waits.hpp"

#include "core/session.hpp"

namespace pprofkit::runtime {
namespace {

// The last signal of the conditions that have one hash, and that a task waits for.
struct Signal {
  std::atomic<std::int32_t> waiters;
  std::atomic<std::uint32_t> waker;
  std::atomic<const void*> condition;
  std::atomic<std::int64_t> time_ns;
};

constinit Signal signals[1 << lock_hash_bits]{};

std::int64_t note_pause_now(Thread& thread, shared::PauseKind kind, Waking waking) {
  const KeepErrno keep_errno;
  const Busy busy;
  const ThreadClock::Reading now = context_of(thread).clock.read();
  note_pause(thread, now, kind, waking);
  return now.wall_ns;
}

}  // namespace

std::int64_t begin_known_wait(Thread& thread, const void* condition) {
  if (condition != nullptr) {
    signals[hash_of_address(condition)].waiters.fetch_add(1, relaxed);
  }
  return note_pause_now(thread, shared::PauseKind::unknown, {});
}

void end_sleep(Thread& thread, std::int64_t due_ns) {
  constexpr std::int64_t timer_slack_ns = 50'000;
  note_pause_now(thread, shared::PauseKind::sleep, {due_ns != 0 ? due_ns + timer_slack_ns : 0});
}

void end_condition_wait(Thread& thread, const void* condition) {
  Signal& last = signals[hash_of_address(condition)];
  last.waiters.fetch_sub(1, relaxed);
  note_pause_now(thread, shared::PauseKind::condition,
                 last.condition.load(std::memory_order_acquire) == condition
                     ? Waking{last.time_ns.load(relaxed), last.waker.load(relaxed)}
                     : Waking{});
}

void note_signal(const void* condition) {
  Signal& last = signals[hash_of_address(condition)];
  if (last.waiters.load(relaxed) == 0) {
    return;
  }
  const Busy busy;
  const shared::Arena* arena = current_arena();
  const Thread* thread = local.thread;
  const bool is_known = arena != nullptr && thread != nullptr && thread->slot != nullptr;
  last.waker.store(is_known ? slot_number(*arena, *thread) + 1 : 0, relaxed);
  last.time_ns.store(shared::read_clock(CLOCK_MONOTONIC), relaxed);
  last.condition.store(condition, std::memory_order_release);
}

}  // namespace pprofkit::runtime
