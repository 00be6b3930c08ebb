#include "core/stream.hpp"

#include "core/session.hpp"
#include "core/system.hpp"
#include "shared/ticks.hpp"

namespace pprofkit::runtime {
namespace {

constexpr std::int32_t chunks_between_doorbells = 32;

// Long enough to make few system calls, and far less than the recorder needs to empty the pool.
constexpr long wait_for_room_ns = 1'000'000;

bool has_room(const shared::Arena& arena, Priority priority) {
  constexpr shared::Share shares[] = {shared::timeline_share, shared::state_share, shared::sample_share,
                                      shared::patient_share};
  return priority == Priority::essential || !arena.has_used(shares[static_cast<int>(priority)]);
}

// The recorder cannot take back the last chunk of a stream, nor a page of cells.
bool may_be_given_room(const shared::Arena& arena) {
  constexpr std::int32_t chunks_kept_by_a_thread = 3;
  return arena.chunks_in_use.load(relaxed) > chunks_kept_by_a_thread * arena.live_threads.load(relaxed) ||
         has_room(arena, Priority::patient);
}

}  // namespace

shared::ChunkId take_chunk(shared::Arena& arena, Priority priority) {
  while (recorder_is_listening(arena)) {
    const shared::ChunkId id = has_room(arena, priority) ? arena.take_chunk() : 0;
    if (id == 0 && (priority != Priority::patient || !may_be_given_room(arena))) {
      return 0;
    }
    if (id == 0 || arena.chunks_in_use.load(relaxed) % chunks_between_doorbells == 0) {
      const KeepErrno keep_errno;
      shared::ring_doorbell(arena);
      if (id == 0) {
        pause_briefly(wait_for_room_ns);
        continue;
      }
    }
    return id;
  }
  return 0;
}

bool StreamWriter::make_room(shared::Arena& arena, Priority priority, std::size_t size) {
  if (used_ + size <= shared::chunk_capacity) {
    lowest_ = has_room(arena, priority) ? priority : lowest_;
    return lowest_ == priority;
  }
  const shared::ChunkId id = take_chunk(arena, priority);
  if (id == 0) {
    return false;
  }
  link_->store(id, std::memory_order_release);
  chunk_ = &arena.chunks[id];
  link_ = &chunk_->next;
  used_ = 0;
  lowest_ = priority < Priority::sample ? priority : Priority::sample;
  for (std::size_t offset = 0; offset < prefetch_distance; offset += alignof(shared::Chunk)) {
    prefetch_for_writing(offset);
  }
  return true;
}

bool StreamWriter::write_text(shared::Arena& arena, Priority priority, shared::RecordType type,
                              std::uint32_t argument, const char* text, std::size_t size) {
  auto* record = begin<shared::TextRecord>(arena, priority, type, argument, size);
  if (record == nullptr) {
    return false;
  }
  record->ticks = shared::read_ticks(arena.settings.use_cycle_counter);
  record->size = size;
  std::memcpy(record + 1, text, size);
  commit();
  return true;
}

bool StreamWriter::write_sample(shared::Arena& arena, Priority priority, shared::RecordType type,
                                const Sample& sample) {
  const std::size_t label_bytes = sample.labels.count * sizeof(shared::Label);
  const std::size_t frame_bytes = sample.frame_count * sizeof(shared::Frame);
  auto* record =
      begin<shared::SampleRecord>(arena, priority, type, sample.thread_slot, label_bytes + frame_bytes);
  if (record == nullptr) {
    return false;
  }
  record->ticks = shared::read_ticks(arena.settings.use_cycle_counter);
  record->amount = sample.amount;
  record->block = sample.block;
  record->interval = sample.interval;
  record->traits = sample.traits;
  record->label_count = static_cast<std::uint8_t>(sample.labels.count);
  record->frame_count = static_cast<std::uint16_t>(sample.frame_count);
  auto* tail = reinterpret_cast<std::byte*>(record + 1);
  std::memcpy(tail, sample.labels.items, label_bytes);
  std::copy_n(sample.frames, sample.frame_count, reinterpret_cast<shared::Frame*>(tail + label_bytes));
  commit();
  return true;
}

void* add_cell_page(shared::Arena& arena, std::atomic<shared::ChunkId>& page) {
  const shared::ChunkId id = take_chunk(arena, Priority::essential);
  if (id == 0) {
    return nullptr;
  }
  std::memset(arena.chunks[id].data, 0, shared::chunk_capacity);
  shared::ChunkId winner = 0;
  if (!page.compare_exchange_strong(winner, id)) {
    arena.return_chunk(id);
    return arena.chunks[winner].data;
  }
  ++arena.cell_pages;
  return arena.chunks[id].data;
}

}  // namespace pprofkit::runtime
