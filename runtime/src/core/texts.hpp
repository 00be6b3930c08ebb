#pragma once

#include <bit>
#include <cstring>

#include "core/system.hpp"
#include "shared/arena.hpp"

// The process's table of texts: label keys and values, and the names of tasks, regions and probes.
//
// A lookup takes no lock. The table only grows, up to fixed limits; past them a new text becomes "(other)".
// Each key has a share of its own, so that one with a new value for each request cannot crowd out the rest.
namespace pprofkit::runtime {

using shared::TextId;

inline constexpr TextId other_text = 1;
inline constexpr TextId scope_text = 2;
inline constexpr TextId task_text = 3;
// Stand as the key of texts that have none. Probes and their files come from the build, so they are not
// limited.
inline constexpr TextId key_names = 4;
inline constexpr TextId timeline_names = 5;
inline constexpr TextId probe_names = 6;

struct Text {
  const char* data;
  std::size_t size;

  static Text of(const char* text) {
    const char* present = text != nullptr ? text : "(null)";
    return {present, std::strlen(present)};
  }

  static Text of(const Digits& digits) { return {digits.data(), digits.size()}; }
};

// A text's first and last 8 bytes, which with its size identify a short one.
struct TextEnds {
  std::uint64_t head;
  std::uint64_t tail;
};

struct TextEntry {
  TextEnds ends;
  std::uint32_t size;
  std::uint32_t offset;
  std::atomic<shared::SiteId> first_site;
  std::atomic<shared::SiteId> region_site;  // Spares a region the search through its name's sites.
  std::atomic<std::uint32_t> share_used;    // As a key.

  bool has(TextEnds other_ends, std::size_t other_size) const {
    return ((ends.head ^ other_ends.head) | (ends.tail ^ other_ends.tail) | (size ^ other_size)) == 0;
  }
};

struct TextTable {
  static constexpr int bucket_bits = 17;
  static constexpr std::size_t bucket_count = 1 << bucket_bits;
  static constexpr std::size_t byte_capacity = 3 << 20;

  std::atomic<TextId> buckets[bucket_count];
  TextEntry entries[shared::max_texts];
  char bytes[byte_capacity];
};
extern TextTable text_table;

template <class Word>
std::uint64_t load_word(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

inline __attribute__((always_inline)) TextEnds ends_of(Text text) {
  if (text.size >= 8) {
    return {load_word<std::uint64_t>(text.data), load_word<std::uint64_t>(text.data + text.size - 8)};
  }
  if (text.size >= 4) {
    return {load_word<std::uint32_t>(text.data), load_word<std::uint32_t>(text.data + text.size - 4)};
  }
  if (text.size > 0) {
    return {load_word<std::uint8_t>(text.data) << 8 | load_word<std::uint8_t>(text.data + text.size / 2),
            load_word<std::uint8_t>(text.data + text.size - 1)};
  }
  return {0, 0};
}

inline std::uint64_t hash_of_short(TextEnds ends, std::size_t size) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  return std::rotl((ends.head * odd + ends.tail + size) * odd, TextTable::bucket_bits);
}

inline std::uint64_t hash_of(Text text) {
  std::uint64_t hash = hash_of_short(ends_of(text), text.size);
  for (std::size_t at = 8; at + 8 < text.size; at += 8) {
    hash = mix(hash, load_word<std::uint64_t>(text.data + at));
  }
  return hash;
}

// 0 if the text is not in the table.
TextId find_text(Text text);

TextId intern_slowly(Text text, TextId key);

inline bool is_short(Text text) {
  return text.size != 0 && text.size <= sizeof(TextEnds);
}

// 0 unless the text is short and where a lookup tries first. It makes no call.
inline __attribute__((always_inline)) TextId find_text_quickly(Text text) {
  if (!is_short(text)) [[unlikely]] {
    return 0;
  }
  const TextEnds ends = ends_of(text);
  const std::size_t bucket = hash_of_short(ends, text.size) % TextTable::bucket_count;
  const TextId id = text_table.buckets[bucket].load(std::memory_order_acquire);
  const TextEntry& entry = text_table.entries[id];
  if (entry.has(ends, text.size)) [[likely]] {
    return id;
  }
  return 0;
}

// The id of a text, which is added if it is new and its key's share allows.
inline TextId intern(Text text, TextId key) {
  const TextId id = find_text_quickly(text);
  return id != 0 ? id : intern_slowly(text, key);
}

// Under process_mutex.
void send_all_texts(shared::Arena& arena);

}  // namespace pprofkit::runtime
