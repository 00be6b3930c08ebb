#include "lock/contention.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "context/task_pool.hpp"
#include "core/modules.hpp"
#include "core/session.hpp"
#include "unwind/unwinder.hpp"

namespace pprofkit::runtime {

constinit LockBucket lock_buckets[1 << lock_hash_bits]{};

namespace {

constexpr std::int64_t long_hold_ns = 200'000;
// A shorter wait that saw no release found the lock free after all.
constexpr std::int64_t shortest_wait_ns = 20'000;

// Waits are counted in windows of 8 ms, to sample about five hundred a second.
constexpr int window_bits = 23;
constexpr std::uint32_t sampled_in_a_window = 4;
std::atomic<std::int64_t> window;
std::atomic<std::uint32_t> waits_in_window;
std::atomic<std::uint32_t> waits_in_last_window;

Waiter& waiter_of(Thread& thread) {
  return inside<Waiter>(&thread.lock);
}

std::uint64_t draw(Waiter& waiter, std::int64_t now_ns) {
  return waiter.random = mix(waiter.random, now_ns);
}

// It depends only on the past.
std::uint32_t present_weight(std::int64_t now_ns) {
  const std::int64_t present = now_ns >> window_bits;
  if (const std::int64_t last = window.load(relaxed); last != present) {
    window.store(present, relaxed);
    const std::uint32_t count = waits_in_window.exchange(0, relaxed);
    waits_in_last_window.store(present == last + 1 ? count : 0, relaxed);
  }
  const std::uint32_t recent =
      std::max(waits_in_window.fetch_add(1, relaxed), waits_in_last_window.load(relaxed));
  return std::bit_ceil(recent / sampled_in_a_window + 1);
}

// Sampling a wait slows the holders that it watches, which makes it longer than those that it stands for.
// Every wait is timed, though, so the samples are scaled to what all of them took.
std::int64_t calibrate(LockBucket& bucket, const Waiter& waiter, std::int64_t waited_ns) {
  const std::int64_t brief_ns = waited_ns - waiter.long_ns;
  if (waiter.weight == 1 || brief_ns <= 0) {
    return waited_ns;
  }
  const std::int64_t measured_ns = bucket.measured_ns += brief_ns;
  if (!waiter.is_sampled) {
    return waited_ns;
  }
  const std::int64_t estimated_ns = bucket.estimated_ns += brief_ns * waiter.weight;
  const double scale = static_cast<double>(measured_ns) / static_cast<double>(estimated_ns);
  return waiter.long_ns + static_cast<std::int64_t>(scale * static_cast<double>(brief_ns));
}

// A garbage collector may have stopped the owner with a signal, and be the one who is asking.
class ImpatientLock {
 public:
  explicit ImpatientLock(Mutex& mutex) : mutex_(&mutex) {
    constexpr int spins = 1000;
    constexpr int naps = 200;
    constexpr long nap_ns = 20'000;
    for (int tries = 0; !mutex.try_lock(); ++tries) {
      if (tries == spins + naps) {
        mutex_ = nullptr;
        count_drop(shared::Drop::lock_waits);
        return;
      }
      if (tries >= spins) {
        pause_briefly(nap_ns);
      }
    }
  }
  ImpatientLock(const ImpatientLock&) = delete;
  ~ImpatientLock() {
    if (mutex_ != nullptr) {
      mutex_->unlock();
    }
  }

  explicit operator bool() const { return mutex_ != nullptr; }

 private:
  Mutex* mutex_;
};

// For a Busy caller. Null if nothing is to be recorded of this thread.
shared::Arena* arena_for(const Thread* thread, const Busy& busy) {
  shared::Arena* arena = thread != nullptr && !busy.nested() ? current_arena() : nullptr;
  return arena != nullptr && thread->slot != nullptr && !arena->paused() ? arena : nullptr;
}

shared::Frame encode_address(shared::Arena& arena, std::uintptr_t address) {
  shared::Frame frame = address;
  encode_frames(arena, &frame, 1);
  return frame;
}

// Writes the releasing thread's stack, and after it what that thread is charged with.
class Release {
 public:
  Release(shared::Arena& arena, Thread& holder, const void* lock)
      : arena_(arena), holder_(holder), lock_(lock) {}

  // An amount of 0 makes it the one to be charged with the waiter's brief holds.
  void charge(Waiter& waiter, std::int64_t ns) {
    if (!stream_lock_) {
      is_written_ = write_holder();
    }
    auto* record = is_written_ ? process_stream.begin<shared::LockChargeRecord>(
                                     arena_, Priority::sample, shared::RecordType::lock_charge, waiter.slot)
                               : nullptr;
    if (record == nullptr) {
      arena_.count(shared::Drop::lock_waits);
      return;
    }
    record->ns = ns;
    record->task_id = waiter.task_id;
    process_stream.commit();
    waiter.was_charged = true;
  }

 private:
  bool write_holder() {
    const Stack stack = capture_call_stack(arena_, holder_);
    const Taking& taking = taking_of(holder_, lock_);
    const shared::Frame taken_at =
        taking.lock == lock_
            ? encode_address(arena_, reinterpret_cast<std::uintptr_t>(taking.return_address) - 1)
            : 0;
    refresh_thread_name(holder_);
    return stream_lock_.emplace(process_mutex) &&
           process_stream.write_sample(
               arena_, Priority::sample, shared::RecordType::lock_release,
               {slot_number(arena_, holder_), 0, holder_.labels, stack.data(), stack.size(), taken_at});
  }

  shared::Arena& arena_;
  Thread& holder_;
  const void* lock_;
  std::optional<ImpatientLock> stream_lock_;
  bool is_written_ = false;
};

void write_wait(shared::Arena& arena, Thread& thread, const void* lock, std::int64_t waited_ns) {
  const Stack stack = capture_call_stack(arena, thread);
  const shared::Frame address = encode_address(arena, reinterpret_cast<std::uintptr_t>(lock));
  const std::uint32_t weight = waiter_of(thread).is_sampled ? waiter_of(thread).weight : 0;
  refresh_thread_name(thread);
  const ImpatientLock stream_lock(process_mutex);
  if (stream_lock && !process_stream.write_sample(arena, Priority::sample, shared::RecordType::lock_wait,
                                                  {slot_number(arena, thread), waited_ns, thread.labels,
                                                   stack.data(), stack.size(), address, weight})) {
    arena.count(shared::Drop::lock_waits);
  }
}

ThreadClock::Reading read_clocks(Thread& thread) {
  return context_of(thread).tasks.current != nullptr
             ? context_of(thread).clock.read()
             : ThreadClock::Reading{0, shared::read_clock(CLOCK_MONOTONIC)};
}

}  // namespace

bool begin_lock_wait(Thread& thread, const void* lock) {
  const KeepErrno keep_errno;
  const Busy busy;
  Waiter& waiter = waiter_of(thread);
  const shared::Arena* arena = arena_for(&thread, busy);
  // A signal handler may have interrupted a wait.
  if (arena == nullptr || waiter.lock != nullptr) {
    return false;
  }
  const Task* task = context_of(thread).tasks.current;
  const ThreadClock::Reading now = read_clocks(thread);
  if (task != nullptr) {
    note_pause(thread, now);
  }
  waiter.slot = slot_number(*arena, thread);
  waiter.task_id = task != nullptr ? task->id.load(relaxed) : 0;
  waiter.weight = present_weight(now.wall_ns);
  waiter.is_sampled = draw(waiter, now.wall_ns) % waiter.weight == 0;
  waiter.was_charged = false;
  waiter.start_ns = now.wall_ns;
  waiter.long_ns = 0;
  waiter.brief_ns = 0;

  LockBucket& bucket = lock_buckets[hash_of_address(lock)];
  const ImpatientLock list_lock(bucket.mutex);
  if (list_lock) {
    waiter.lock = lock;
    waiter.next = bucket.first.load(relaxed);
    bucket.first.store(&waiter, relaxed);
    add_unshared(bucket.sampled_waiters, waiter.is_sampled ? 1 : 0);
  }
  return static_cast<bool>(list_lock);
}

void abandon_lock_wait(Thread& thread) {
  Waiter& waiter = waiter_of(thread);
  if (waiter.lock == nullptr) {
    return;
  }
  LockBucket& bucket = lock_buckets[hash_of_address(waiter.lock)];
  const Lock list_lock(bucket.mutex);
  Waiter* before = bucket.first.load(relaxed);
  if (before == &waiter) {
    bucket.first.store(waiter.next, relaxed);
  } else {
    while (before->next != &waiter) {
      before = before->next;
    }
    before->next = waiter.next;
  }
  add_unshared(bucket.sampled_waiters, waiter.is_sampled ? -1 : 0);
  waiter.lock = nullptr;
}

void end_lock_wait(Thread& thread) {
  const KeepErrno keep_errno;
  const Busy busy;
  const Waiter& waiter = waiter_of(thread);
  const void* lock = waiter.lock;
  abandon_lock_wait(thread);
  shared::Arena* arena = lock != nullptr ? arena_for(&thread, busy) : nullptr;
  if (arena == nullptr) {
    return;
  }
  const ThreadClock::Reading now = read_clocks(thread);
  const std::int64_t waited_ns = now.wall_ns - waiter.start_ns;
  LockBucket& bucket = lock_buckets[hash_of_address(lock)];
  if (waiter.task_id != 0) {
    note_pause(thread, now, shared::PauseKind::lock, {bucket.released_ns.load(relaxed)});
  }
  const std::int64_t calibrated_ns = calibrate(bucket, waiter, waited_ns);
  if (waiter.was_charged || (waiter.is_sampled && waited_ns >= shortest_wait_ns)) {
    write_wait(*arena, thread, lock, calibrated_ns);
  }
}

void note_lock_release(const void* lock) {
  LockBucket& bucket = lock_buckets[hash_of_address(lock)];
  const std::int64_t now_ns = shared::read_clock(CLOCK_MONOTONIC);
  const std::int64_t last_ns = bucket.released_ns.load(relaxed);
  bucket.released_ns.store(now_ns, relaxed);
  if (now_ns - last_ns < long_hold_ns && bucket.sampled_waiters.load(relaxed) == 0) {
    return;
  }
  const KeepErrno keep_errno;
  const Busy busy;
  Thread* holder = local.thread;
  shared::Arena* arena = arena_for(holder, busy);
  if (arena == nullptr) {
    return;
  }
  const ImpatientLock list_lock(bucket.mutex);
  Release release(*arena, *holder, lock);
  for (Waiter* waiter = list_lock ? bucket.first.load(relaxed) : nullptr; waiter != nullptr;
       waiter = waiter->next) {
    const std::int64_t held_ns = now_ns - std::max(last_ns, waiter->start_ns);
    if (waiter->lock != lock || held_ns <= 0) {
      continue;
    }
    if (held_ns >= long_hold_ns) {
      release.charge(*waiter, held_ns);
      waiter->long_ns += held_ns;
    } else if (waiter->is_sampled) {
      // Each brief holder ends up chosen with a chance in proportion to its time.
      waiter->brief_ns += held_ns;
      if (static_cast<std::int64_t>(draw(waiter_of(*holder), now_ns) % waiter->brief_ns) < held_ns) {
        release.charge(*waiter, 0);
      }
    }
  }
}

void forget_lock_waiters_in_child() {
  if (window.exchange(0) == 0) {
    return;
  }
  for (LockBucket& bucket : lock_buckets) {
    bucket.first = nullptr;
    bucket.sampled_waiters = 0;
    bucket.mutex.reset();
  }
  if (local.thread != nullptr) {
    waiter_of(*local.thread).lock = nullptr;
  }
}

}  // namespace pprofkit::runtime
