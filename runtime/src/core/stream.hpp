#pragma once

#include <cstring>

#include "shared/arena.hpp"

namespace pprofkit::runtime {

// What happens to a record when the recorder is behind and the pool of chunks runs low.
enum class Priority : std::uint8_t {
  timeline,   // Dropped first.
  state,      // Dropped next.
  sample,     // Dropped only when the recorder has stalled.
  patient,    // Waits for the recorder.
  essential,  // Takes from the rest of the pool. Only for records whose number is bounded by earlier ones.
};

// A chunk for a writer or for cells, or 0.
shared::ChunkId take_chunk(shared::Arena& arena, Priority priority);

// The writing end of a stream. One caller at a time, who may be a signal handler.
class StreamWriter {
 public:
  void open(std::atomic<shared::ChunkId>& head) {
    *this = {};
    link_ = &head;
  }

  // Room for a record and `extra` bytes after it, or null. The reader sees nothing until commit().
  template <class Record>
  Record* begin(shared::Arena& arena, Priority priority, shared::RecordType type, std::uint32_t argument,
                std::size_t extra = 0) {
    const std::size_t size = (sizeof(Record) + extra + 7) & ~std::size_t{7};
    if ((used_ + size > shared::chunk_capacity || priority < lowest_) && !make_room(arena, priority, size))
        [[unlikely]] {
      return nullptr;
    }
    auto* record = reinterpret_cast<Record*>(chunk_->data + used_);
    record->header = {type, static_cast<std::uint16_t>(size), argument};
    prefetch_for_writing(used_ + prefetch_distance);
    used_ += size;
    return record;
  }

  void commit() { chunk_->committed.store(static_cast<std::uint32_t>(used_), std::memory_order_release); }

  bool write_text(shared::Arena& arena, Priority priority, shared::RecordType type, std::uint32_t argument,
                  const char* text, std::size_t size);

  struct Sample {
    std::uint32_t thread_slot;
    std::int64_t amount;
    const shared::LabelSet& labels;
    const shared::Frame* frames;
    std::size_t frame_count;
    std::uint64_t block = 0;
    std::uint32_t interval = 0;
    shared::CpuTraits traits{};
  };
  bool write_sample(shared::Arena& arena, Priority priority, shared::RecordType type, const Sample& sample);

 private:
  static constexpr std::size_t prefetch_distance = 1024;

  bool make_room(shared::Arena& arena, Priority priority, std::size_t size);

  // The recorder read this chunk last. From a distant core, each line would otherwise hold the writer up.
  void prefetch_for_writing(std::size_t offset) const {
    const std::byte* line = reinterpret_cast<const std::byte*>(chunk_->data) + offset;
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
  }

  shared::Chunk* chunk_ = nullptr;
  std::size_t used_ = shared::chunk_capacity;
  std::atomic<shared::ChunkId>* link_ = nullptr;
  // That may use this chunk. Otherwise a flood would fill each chunk that was taken for a more important
  // record.
  Priority lowest_ = Priority::timeline;
};

void* add_cell_page(shared::Arena& arena, std::atomic<shared::ChunkId>& page);

// The cell of a site, or null if there is no memory for it.
template <class Cell>
Cell* find_cell(shared::Arena& arena, shared::CellPages<Cell>& cells, shared::SiteId site) {
  std::atomic<shared::ChunkId>& page = cells.pages[site / cells.per_page];
  const shared::ChunkId id = page.load(std::memory_order_acquire);
  void* first = id != 0 ? arena.chunks[id].data : add_cell_page(arena, page);
  return first != nullptr ? static_cast<Cell*>(first) + site % cells.per_page : nullptr;
}

}  // namespace pprofkit::runtime
