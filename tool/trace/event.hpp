#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace pprofkit::trace {

// Which members of an Event count is given for each kind; `thread` and `time` always do.
enum class EventKind : std::uint8_t {
  thread_begin,
  thread_end,    // Also closes the thread's open slices and states.
  slice_begin,   // name
  slice_end,     // Closes the thread's innermost open slice.
  task_segment,  // id, name, duration, value (its parent's id): the thread worked for this task alone.
  task,          // id, name, duration, labels, value (CPU ns), bytes: a whole task, after it has finished.
  state,         // name (the key), id (the name of the value; no_name when the state is cleared)
  counter,       // name, number
  log,           // name (the message)
  cpu_sample,    // id (the stack), labels, value (CPU ns used by the thread since its previous sample)
  wait,          // name (lock, condition, io, sleep or other), id (the stack), labels, duration
  live_heap,     // bytes: of the thread's process
  release,  // id, name: the thread released the lock, or signalled the condition, that this task waited for
};

inline constexpr std::uint32_t no_name = UINT32_MAX;

// Events of one kind on one thread arrive in time order, slice_begin and slice_end counting as one kind.
// There is no order otherwise. Times are CLOCK_MONOTONIC in nanoseconds; `time` is the start of a duration.
struct Event {
  EventKind kind{};
  std::uint32_t thread = 0;
  std::uint32_t name = no_name;
  std::uint32_t labels = 0;
  std::int64_t time = 0;
  std::int64_t duration = 0;
  std::int64_t value = 0;
  std::int64_t bytes = 0;
  std::uint64_t id = 0;
  double number = 0;
};

struct ThreadInfo {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::string name;
  std::string process_name;
};

struct Name {
  std::string text;
  std::string file;  // Empty unless it names a function.
  std::int32_t line = 0;
  std::string module;  // In a stack, the path of the program or library that holds the function.
};

using Labels = std::vector<std::pair<std::string, std::string>>;

// Gives the small, dense numbers in events their meaning. Any text may be invalid UTF-8.
class Dictionary {
 public:
  virtual ~Dictionary() = default;

  // A thread can be renamed while it runs: the last answer is the best.
  virtual ThreadInfo thread(std::uint32_t id) = 0;
  virtual Name name(std::uint32_t id) = 0;
  virtual Labels labels(std::uint32_t id) = 0;

  // Leaf first, inlined calls expanded. This reads debug information, so it may take time.
  virtual std::vector<Name> stack(std::uint64_t id) = 0;
};

}  // namespace pprofkit::trace
