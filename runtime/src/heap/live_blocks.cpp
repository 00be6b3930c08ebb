#include "heap/live_blocks.hpp"

#include <sys/mman.h>

#include <bit>

namespace pprofkit::runtime {

alignas(64) std::atomic<std::uint64_t> live_filter[live_filter_bits / 64];
alignas(64) std::atomic<std::uint64_t> coarse_live_filter[live_filter_bits / fine_bits_per_coarse / 64];

namespace {

struct Entry {
  std::uint64_t inverted_block;  // So that a leak check does not take it for a pointer.
  std::uint64_t weight;

  std::uint64_t block() const { return ~inverted_block; }
};

// Open addressing. Blocks that share a filter bit share a home, so one run of entries holds them all.
struct Table {
  std::size_t capacity;  // A power of two.
  std::size_t count;

  static std::size_t bytes_for(std::size_t capacity) { return sizeof(Table) + capacity * sizeof(Entry); }
  Entry& at(std::size_t position) { return reinterpret_cast<Entry*>(this + 1)[position & (capacity - 1)]; }
  static std::size_t home(std::uint64_t block) { return mix(live_filter_index(block), 0); }

  void insert(Entry entry) {
    std::size_t position = home(entry.block());
    while (at(position).weight != 0) {
      ++position;
    }
    at(position) = entry;
    ++count;
  }

  // Moves later entries back, so that none is cut off from its home.
  void erase(std::size_t hole) {
    for (std::size_t next = hole + 1; at(next).weight != 0; ++next) {
      if (((next - home(at(next).block())) & (capacity - 1)) >= next - hole) {
        at(hole) = at(next);
        hole = next;
      }
    }
    at(hole) = {};
    --count;
  }
};

constexpr std::size_t first_capacity = 128;

std::atomic<Table*> table;

void replace_table(Table* replacement) {
  if (Table* old = table.exchange(replacement)) {
    munmap(old, Table::bytes_for(old->capacity));
  }
}

bool grow() {
  Table* old = table;
  const std::size_t capacity = old != nullptr ? old->capacity * 2 : first_capacity;
  auto* grown = static_cast<Table*>(map_memory(Table::bytes_for(capacity)));
  if (grown == nullptr) {
    return false;
  }
  grown->capacity = capacity;
  for (std::size_t position = 0; old != nullptr && position < old->capacity; ++position) {
    if (old->at(position).weight != 0) {
      grown->insert(old->at(position));
    }
  }
  replace_table(grown);
  return true;
}

// Returns the word that holds the bit.
std::uint64_t set_bit(std::atomic<std::uint64_t>* words, std::size_t index, bool value) {
  const std::uint64_t bit = std::uint64_t{1} << (index % 64);
  const std::uint64_t earlier = words[index / 64].load(relaxed);
  const std::uint64_t word = value ? earlier | bit : earlier & ~bit;
  words[index / 64].store(word, relaxed);
  return word;
}

void set_filter_bit(std::uint64_t block, bool value) {
  static_assert(fine_bits_per_coarse == 64, "a coarse bit stands for one word of the fine filter");
  const std::size_t index = live_filter_index(block);
  set_bit(coarse_live_filter, index / fine_bits_per_coarse, set_bit(live_filter, index, value) != 0);
}

// Pages of the fine filter that were never written stay untouched.
void clear_filters() {
  for (std::size_t word = 0; word < std::size(coarse_live_filter); ++word) {
    for (std::uint64_t bits = coarse_live_filter[word].exchange(0, relaxed); bits != 0; bits &= bits - 1) {
      live_filter[word * 64 + std::countr_zero(bits)].store(0, relaxed);
    }
  }
}

}  // namespace

bool add_live_block(std::uint64_t block, std::uint64_t weight) {
  if (has_bit(live_filter, live_filter_index(block))) {
    remove_live_block(block);
  }
  const Table* present = table;
  if ((present == nullptr || present->count * 3 >= present->capacity * 2) && !grow()) {
    return false;
  }
  table.load()->insert({~block, weight});
  set_filter_bit(block, true);
  return true;
}

std::uint64_t remove_live_block(std::uint64_t block) {
  Table* present = table;
  if (present == nullptr) {
    return 0;
  }
  std::uint64_t weight = 0;
  std::size_t found_at = 0;
  bool bit_is_shared = false;
  for (std::size_t position = Table::home(block); present->at(position).weight != 0; ++position) {
    const Entry& entry = present->at(position);
    if (entry.block() == block) {
      weight = entry.weight;
      found_at = position;
    } else if (live_filter_index(entry.block()) == live_filter_index(block)) {
      bit_is_shared = true;
    }
  }
  if (weight != 0) {
    present->erase(found_at);
    set_filter_bit(block, bit_is_shared);
  }
  return weight;
}

void for_each_live_block(shared::Arena& arena,
                         void (*visit)(shared::Arena&, std::uint64_t block, std::uint64_t weight)) {
  Table* present = table;
  for (std::size_t position = 0; present != nullptr && position < present->capacity; ++position) {
    if (const Entry entry = present->at(position); entry.weight != 0) {
      visit(arena, entry.block(), entry.weight);
    }
  }
}

void clear_live_blocks() {
  if (table == nullptr) {
    return;
  }
  clear_filters();
  replace_table(nullptr);
}

}  // namespace pprofkit::runtime
