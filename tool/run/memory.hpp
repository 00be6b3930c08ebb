#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What run.json says of memory, beyond the heap's totals.
namespace pprofkit::run {

enum class MemoryPart : std::uint8_t {
  heap,
  mapped,
  files,
  allocator,
  unrecorded,
  stacks,
  static_data,
  code,
  other,
  profiler
};

struct MemoryPartInfo {
  std::string_view key;
  std::string_view title;
  std::string_view frame;  // Names its row in a profile, where no stack does.
};

// In the order of MemoryPart.
inline constexpr std::array memory_parts{
    MemoryPartInfo{"heap", "heap blocks in use", "[heap]"},
    MemoryPartInfo{"mapped", "mapped by the program", "[mapped memory]"},
    MemoryPartInfo{"files", "mapped files", "[mapped files]"},
    MemoryPartInfo{"allocator", "held free by the allocator, and its overhead", "[allocator free]"},
    MemoryPartInfo{"unrecorded", "heap that was not recorded, in use or free", "[heap not recorded]"},
    MemoryPartInfo{"stacks", "thread stacks", "[thread stacks]"},
    MemoryPartInfo{"static_data", "static data", "[static data]"},
    MemoryPartInfo{"code", "code and constants", "[code]"},
    MemoryPartInfo{"other", "other anonymous memory", "[other anonymous memory]"},
    MemoryPartInfo{"profiler", "pprofkit's own", "[pprofkit]"},
};

inline const MemoryPartInfo& info(MemoryPart part) {
  return memory_parts[static_cast<std::size_t>(part)];
}

// The label that tells the moments apart in moments.pprof: a Moment's time_ms, as text.
inline constexpr std::string_view moment_label = "moment";

// The resident memory of all the processes at one time.
struct Moment {
  std::int64_t time_ms = 0;  // Since the start of the run.
  std::int64_t bytes = 0;
  std::int64_t heap_error = 0;  // What the heap's part has too much, the allocator's lacks.
  std::map<std::string, std::int64_t> parts;
};

// Where memory was asked for.
struct CallSite {
  // The innermost frame of the user's own code, or else the innermost of all.
  std::string function;
  std::string file;
  std::int32_t line = 0;
  std::vector<std::string> callers;  // The nearest few.
};

// How many blocks had a value above half of `upper`, up to `upper`.
struct Spread {
  std::int64_t upper = 0;
  std::int64_t count = 0;
};

// What one stack allocated.
struct Allocations {
  CallSite site;
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
  std::int64_t temporary_objects = 0;
  std::vector<Spread> sizes;
  std::vector<Spread> lifetimes_ns;  // Of those that were freed.
};

struct Leak {
  CallSite site;
  std::map<std::string, std::string> labels;
  std::int64_t bytes = 0;
  std::int64_t objects = 0;
  std::int64_t indirect_bytes = 0;  // Those of its bytes that other leaked blocks point to.
};

struct Leaks {
  std::int64_t bytes = 0;
  std::int64_t objects = 0;
  std::int64_t reachable_bytes = 0;
  std::int64_t reachable_objects = 0;
  std::int64_t suppressed_bytes = 0;
  std::int64_t suppressed_objects = 0;
  std::vector<Leak> largest;
};

struct MemoryFinding {
  std::string kind;  // growing, regrowth or temporary
  CallSite site;
  std::string text;
};

struct Memory {
  std::optional<Moment> resident;  // Near the peak.
  std::vector<Moment> moments;
  std::int64_t temporary_objects = 0;
  std::vector<Allocations> stacks;  // Those with the most objects or bytes.
  std::vector<MemoryFinding> findings;
  std::optional<Leaks> leaks;  // Absent unless some process was checked.
};

}  // namespace pprofkit::run
