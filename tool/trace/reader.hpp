#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "trace/activity.hpp"
#include "trace/event.hpp"

namespace pprofkit::trace {

struct Slice {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::uint32_t name = 0;
  std::uint32_t depth = 0;
};

struct Thread {
  ThreadInfo info;
  Span life;
  std::vector<Slice> slices;  // In the order they began.
};

// A whole trace in memory. Every number that refers to one of the tables is within it, and all text is valid
// UTF-8.
struct Trace {
  Span span;
  std::vector<Thread> threads;
  std::vector<Name> names;
  std::vector<Labels> label_sets;
  std::vector<std::vector<std::uint32_t>> stacks;  // Of names, leaf first.

  // In time order: task_segment, task, state, counter, log, cpu_sample, wait, live_heap and release. Here a
  // state has a duration, and clearing one is not an event.
  std::vector<Event> events;

  std::vector<std::string> warnings;
};

// By the first bytes, whatever the file is called. False if it cannot be read.
bool is_trace_file(const std::filesystem::path& file);
bool is_trace(std::string_view bytes);

inline constexpr std::size_t default_memory_limit = std::size_t{2} << 30U;

// Reads what Writer wrote, gzipped or not. A file that is cut short, or larger than the limit, gives its
// first part and a warning; anything else wrong throws Error.
Trace read_trace(const std::filesystem::path& file, std::size_t memory_limit = default_memory_limit);

// The same for bytes in memory, which messages call `name`.
Trace parse_trace(std::string_view bytes, const std::string& name,
                  std::size_t memory_limit = default_memory_limit);

}  // namespace pprofkit::trace
