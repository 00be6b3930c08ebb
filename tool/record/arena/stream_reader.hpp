#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "shared/arena.hpp"

namespace pprofkit::record {

// One record. A program can scribble on the arena, so nothing is read past its size.
class RecordView {
 public:
  RecordView(const std::byte* bytes, shared::RecordHeader header) : bytes_(bytes), header_(header) {}

  shared::RecordType type() const { return header_.type; }
  std::uint32_t argument() const { return header_.argument; }

  template <class Record>
  Record as() const {
    Record record{};
    if (sizeof record <= header_.size) {
      std::memcpy(&record, bytes_, sizeof record);
    }
    return record;
  }

  template <class Item>
  std::span<const Item> items(std::size_t offset, std::size_t count) const {
    offset = std::min<std::size_t>(offset, header_.size);
    return {reinterpret_cast<const Item*>(bytes_ + offset),
            std::min(count, (header_.size - offset) / sizeof(Item))};
  }

  // Of a TextRecord.
  std::string_view text() const {
    const std::span<const char> bytes =
        items<char>(sizeof(shared::TextRecord), as<shared::TextRecord>().size);
    return {bytes.data(), bytes.size()};
  }

 private:
  const std::byte* bytes_;
  shared::RecordHeader header_;
};

inline bool is_chunk(shared::ChunkId id) {
  return id != 0 && id < shared::max_chunks;
}

// The reading end of a stream, which returns each chunk to the pool when it is done with it.
class StreamReader {
 public:
  StreamReader(shared::Arena& arena, const std::atomic<shared::ChunkId>& head) : arena_(arena), head_(head) {}

  // Visits at least every record that was committed before the call, and returns even if the writer is
  // faster.
  template <class Visit>
  void drain(Visit visit) {
    if (current_ == 0) {
      current_ = head_.load(std::memory_order_acquire);
    }
    for (std::int32_t left = arena_.chunks_in_use.load(); is_chunk(current_); --left) {
      const shared::Chunk& chunk = arena_.chunks[current_];
      const shared::ChunkId next = chunk.next.load(std::memory_order_acquire);
      read_chunk(chunk, visit);
      if (!is_chunk(next) || left < 0) {
        return;
      }
      arena_.return_chunk(current_);
      current_ = next;
      offset_ = 0;
    }
  }

  // After the last drain.
  void close() {
    if (is_chunk(current_)) {
      arena_.return_chunk(current_);
    }
    current_ = shared::max_chunks;
  }

 private:
  // The lines are in the cache of the writer's core.
  static constexpr std::size_t prefetch_distance = 1024;

  template <class Visit>
  void read_chunk(const shared::Chunk& chunk, Visit& visit) {
    const std::size_t end =
        std::min<std::size_t>(chunk.committed.load(std::memory_order_acquire), shared::chunk_capacity);
    while (offset_ + sizeof(shared::RecordHeader) <= end) {
      const std::byte* bytes = chunk.data + offset_;
      __builtin_prefetch(bytes + prefetch_distance);
      shared::RecordHeader header{};
      std::memcpy(&header, bytes, sizeof header);
      if (header.size == 0 || header.size % 8 != 0 || header.size > end - offset_) {
        offset_ = end;
        return;
      }
      offset_ += header.size;
      visit(RecordView(bytes, header));
    }
  }

  shared::Arena& arena_;
  const std::atomic<shared::ChunkId>& head_;
  shared::ChunkId current_ = 0;
  std::size_t offset_ = 0;
};

// Calls visit(site, cell) for the sites below `site_limit` that have a cell.
template <class Cell, class Visit>
void for_each_cell(const shared::Arena& arena, const shared::CellPages<Cell>& cells, std::size_t site_limit,
                   Visit visit) {
  for (std::size_t first = 0; first < site_limit; first += cells.per_page) {
    const shared::ChunkId id = cells.pages[first / cells.per_page].load(std::memory_order_acquire);
    for (std::size_t site = first; is_chunk(id) && site < std::min(first + cells.per_page, site_limit);
         ++site) {
      visit(static_cast<shared::SiteId>(site),
            reinterpret_cast<const Cell*>(arena.chunks[id].data)[site - first]);
    }
  }
}

template <class Cell>
void return_cells(shared::Arena& arena, const shared::CellPages<Cell>& cells) {
  for (const std::atomic<shared::ChunkId>& page : cells.pages) {
    if (is_chunk(page.load())) {
      arena.return_chunk(page.load());
      --arena.cell_pages;
    }
  }
}

// Zeroes all but the state, which comes first, and only then lets the runtime have the slot again.
template <class Slot>
void free_slot(Slot& slot) {
  std::memset(reinterpret_cast<char*>(&slot) + sizeof slot.state, 0, sizeof slot - sizeof slot.state);
  slot.state.store(shared::SlotState::free, std::memory_order_release);
}

}  // namespace pprofkit::record
