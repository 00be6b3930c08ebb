#include "core/thread_slot.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include "context/labels.hpp"
#include "core/modules.hpp"
#include "core/session.hpp"
#include "cpu/cpu_sampler.hpp"
#include "shared/ticks.hpp"

namespace pprofkit::runtime {
namespace {

void store_name(shared::ThreadSlot& slot, const char (&name)[16]) {
  std::uint64_t words[2];
  std::memcpy(words, name, sizeof words);
  slot.name[0].store(words[0], relaxed);
  slot.name[1].store(words[1], relaxed);
}

void add_open_during(shared::Arena& arena, std::int32_t change) {
  session.slot->open_during += change;
  arena.open_during += change;
}

}  // namespace

void open_thread_slot(shared::Arena& arena, Thread& thread) {
  shared::ThreadSlot* slot = claim_slot(arena, arena.threads, arena.threads_ever_used);
  thread.slot = slot;
  if (slot == nullptr) {
    arena.count(shared::Drop::threads);
    return;
  }
  const bool starting = current_arena() != nullptr && thread.entry != nullptr;
  thread.sampled_cpu_ns = starting ? 0 : read_thread_cpu(thread.tid);
  thread.open_slices = 0;
  thread.events.open(slot->events);
  thread.samples.open(slot->samples);
  slot->process = static_cast<std::uint32_t>(session.slot - arena.processes);
  slot->tid = thread.tid;
  slot->start_ticks = shared::read_ticks(arena.settings.use_cycle_counter);
  slot->origin = thread.origin;
  slot->labels_address = reinterpret_cast<std::uintptr_t>(&thread.labels);
  if (thread.local == &local) {
    refresh_thread_name(thread);
    add_open_during(arena, thread.open_during);
  }
  ++arena.live_threads;
  slot->state.store(shared::SlotState::live, std::memory_order_release);
}

void close_thread_slot(shared::Arena& arena, Thread& thread) {
  stop_cpu_timer(thread);
  if (thread.slot == nullptr) {
    return;
  }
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
  const std::int64_t unsampled = arena.paused() ? 0 : read_thread_cpu(thread.tid) - thread.sampled_cpu_ns;
  {
    const Lock lock(process_mutex);
    process_stream.write_sample(arena, Priority::essential, shared::RecordType::thread_end,
                                {slot_number(arena, thread), unsampled, labels, &entry, frame_count});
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

void refresh_thread_name(Thread& thread) {
  char name[16] = {};
  prctl(PR_GET_NAME, name);
  store_name(*thread.slot, name);
}

void set_open_during(Thread& thread, std::int32_t count) {
  const std::int32_t change = count - thread.open_during;
  if (change == 0) {
    return;
  }
  const Busy busy;
  thread.open_during = count;
  if (shared::Arena* arena = current_arena()) {
    add_open_during(*arena, change);
  }
}

}  // namespace pprofkit::runtime
