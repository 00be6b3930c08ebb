#include "core/texts.hpp"

#include <algorithm>

#include "core/session.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {

constinit TextTable text_table{};

namespace {

// A value uses one unit of its key's share for every 64 bytes begun.
constexpr std::uint32_t share_of_each_key = 16384;
constexpr std::uint32_t bytes_in_a_unit = 64;
// The last third of the table is kept for keys and probes.
constexpr std::size_t max_value_texts = shared::max_texts * 2 / 3;
constexpr std::size_t max_value_bytes = TextTable::byte_capacity * 2 / 3;

// They enter the table only with the first other text: each touches a page, and many processes need none.
constexpr const char* fixed_texts[probe_names] = {"(other)", "scope",      "task",
                                                  "(keys)",  "(timeline)", "(probes)"};

std::atomic<TextId> last_text;
std::atomic<std::uint32_t> bytes_used;

// For texts whose ends are equal.
bool middles_are_equal(const char* stored, Text text) {
  for (std::size_t at = 8; at + 8 < text.size; at += 8) {
    if (load_word<std::uint64_t>(stored + at) != load_word<std::uint64_t>(text.data + at)) {
      return false;
    }
  }
  return true;
}

struct Found {
  std::atomic<TextId>& bucket;
  TextId id;  // 0 if the bucket was empty.
};

inline __attribute__((always_inline)) Found find_bucket(Text text) {
  const TextEnds ends = ends_of(text);
  for (std::uint64_t hash = hash_of(text);; ++hash) {
    std::atomic<TextId>& bucket = text_table.buckets[hash % TextTable::bucket_count];
    const TextId id = bucket.load(std::memory_order_acquire);
    const TextEntry& entry = text_table.entries[id];
    if (id == 0 || (entry.has(ends, text.size) && middles_are_equal(text_table.bytes + entry.offset, text))) {
      return {bucket, id};
    }
  }
}

void send_text(shared::Arena& arena, TextId id) {
  const TextEntry& entry = text_table.entries[id];
  const Text text =
      id <= probe_names ? Text::of(fixed_texts[id - 1]) : Text{text_table.bytes + entry.offset, entry.size};
  process_stream.write_text(arena, Priority::essential, shared::RecordType::text, id, text.data, text.size);
}

TextId add_text(Text text) {
  const auto [bucket, existing] = find_bucket(text);
  if (existing != 0) {
    return existing;
  }
  const TextId id = last_text + 1;
  TextEntry& entry = text_table.entries[id];
  entry.ends = ends_of(text);
  entry.size = static_cast<std::uint32_t>(text.size);
  entry.offset = bytes_used.fetch_add(entry.size);
  std::copy_n(text.data, text.size, text_table.bytes + entry.offset);
  last_text = id;
  if (shared::Arena* arena = current_arena(); arena != nullptr && id > probe_names) {
    send_text(*arena, id);
  }
  bucket.store(id, std::memory_order_release);
  return id;
}

void add_fixed_texts() {
  if (last_text >= probe_names) {
    return;
  }
  for (const char* text : fixed_texts) {
    add_text(Text::of(text));
  }
}

bool has_room(Text text, TextId key) {
  const bool is_value = key != key_names && key != probe_names;
  return last_text + 1 < (is_value ? max_value_texts : shared::max_texts) &&
         bytes_used + text.size <= (is_value ? max_value_bytes : TextTable::byte_capacity) &&
         (key == probe_names || text_table.entries[key].share_used.load(relaxed) < share_of_each_key);
}

}  // namespace

TextId find_text(Text text) {
  text.size = std::min(text.size, shared::max_text_size);
  return find_bucket(text).id;
}

TextId intern_slowly(Text text, TextId key) {
  if (const TextId id = find_text(text)) {
    return id;
  }
  if (text.size > shared::max_text_size) {
    text.size = shared::max_text_size;
    count_drop(shared::Drop::texts_shortened);
  }
  const Busy busy;
  if (!busy.nested() && has_room(text, key)) {
    const Lock lock(process_mutex);
    add_fixed_texts();
    if (has_room(text, key)) {
      text_table.entries[key].share_used += static_cast<std::uint32_t>(text.size) / bytes_in_a_unit + 1;
      return add_text(text);
    }
  }
  count_drop(shared::Drop::label_values_merged);
  return other_text;
}

void send_all_texts(shared::Arena& arena) {
  for (TextId id = 1; id <= std::max<TextId>(last_text, probe_names); ++id) {
    send_text(arena, id);
  }
}

}  // namespace pprofkit::runtime
