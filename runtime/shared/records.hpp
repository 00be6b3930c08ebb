#pragma once

#include <cstddef>
#include <cstdint>

// What the runtime writes into its streams. A record starts with a RecordHeader, is a multiple of 8 bytes
// long, and never spans chunks. Texts and sites are numbers, private to a process, whose definitions are in
// that process's stream before any record uses them.
namespace pprofkit::shared {

using TextId = std::uint32_t;  // 0 is no text.
using SiteId = std::uint32_t;  // 0 is no site.

// A code address: the module's number plus one in the top 16 bits, then the address as linked. With no module
// it is the address as run. A caller's address lies inside its call instruction.
using Frame = std::uint64_t;
inline constexpr int frame_module_shift = 48;
inline constexpr Frame frame_address_mask = (Frame{1} << frame_module_shift) - 1;
// The outermost frame of a stack whose callers are not all known.
inline constexpr Frame cut_frame = frame_address_mask;

// The executable segments of a file, as linked.
struct CodeRange {
  std::uint64_t start;
  std::uint64_t size;
  std::uint64_t file_offset;

  // In ascending order.
  void add(std::uint64_t address, std::uint64_t length, std::uint64_t offset) {
    if (size == 0) {
      start = address;
      file_offset = offset;
    }
    size = address + length - start;
  }
};

inline constexpr std::size_t max_frames = 512;
inline constexpr std::size_t max_labels = 32;
inline constexpr std::size_t max_text_size = 4096;
inline constexpr std::size_t max_texts = 98304;
inline constexpr std::size_t max_sites = 32768;

struct Label {
  TextId key;
  TextId value;  // 0 when the key is not set.
};

// The first two are always there: scope and task. The recorder reads this directly from a blocked thread.
struct LabelSet {
  std::uint64_t count;
  Label items[max_labels];
};

enum class RecordType : std::uint16_t {
  // In a process's stream.
  text,
  site,
  thread_end,
  note,
  module,
  lock_release,
  lock_charge,
  lock_wait,
  // In either a process's stream or a thread's event stream.
  heap,
  heap_origin,
  // In a thread's sample stream.
  cpu_sample,
  // In a thread's event stream.
  slice_begin,
  slice_end,
  task_segment,
  task,
  pause,
  state,
  counter,
  log,
};

struct RecordHeader {
  RecordType type;
  std::uint16_t size;
  std::uint32_t argument;  // Its meaning is given for each record.
};

// For text (argument: its id), note (argument: a Drop; the text is its detail) and log. The bytes follow.
struct TextRecord {
  RecordHeader header;
  std::uint64_t ticks;
  std::uint64_t size;
};

// The first four and the last two equal pprofkit_probe_kind.
enum class SiteKind : std::uint32_t { scope, label, task, during, region, state, allocator, deallocator };

// A place whose use is counted. For a state, `name` is the value.
struct Site {
  SiteKind kind;
  TextId name;
  TextId key;
  TextId file;
  std::int32_t line;
  SiteId next_of_same_name;
};

// Argument: its id.
struct SiteRecord {
  RecordHeader header;
  Site site;
};

struct CpuTraits {
  bool after_sleep : 1;  // The thread has slept since its last sample.
  bool in_kernel : 1;
  bool between_ticks : 1;
  // A tick's, while there are samples between ticks. They have the time outside the kernel, and this has the
  // rest, which may have been spent elsewhere. With no frames it carries what was left over.
  bool beside_fast : 1;
};

// For cpu_sample, heap_origin and thread_end. Argument: the thread's slot. Labels follow, then frames, leaf
// first. A thread_end carries the CPU time since the last sample, and the thread's entry function as its
// stack. A cpu_sample has no frames if the signal could not reach the thread while it used that time.
struct SampleRecord {
  RecordHeader header;
  std::uint64_t ticks;
  std::int64_t amount;     // CPU nanoseconds.
  std::uint64_t block;     // For a heap_origin: its number.
  std::uint32_t interval;  // The mean CPU nanoseconds between such samples.
  CpuTraits traits;
  std::uint8_t label_count;
  std::uint16_t frame_count;
};

// A lock_release is a SampleRecord of the holder, whose block is the Frame in which it took the lock, or 0.
// One of these follows it for each waiter. Argument: the waiter's slot.
//
// Once the waiter has the lock, it writes a lock_wait: a SampleRecord whose amount is the whole wait, whose
// block is the lock's address as a Frame, and whose interval is how many waits it stands for, or 0.
struct LockChargeRecord {
  RecordHeader header;
  std::int64_t ns;  // If 0, this holder gets what is left of the wait.
  std::uint32_t task_id;
};

// Argument: the number, as in a Frame, of a module that has been loaded.
struct ModuleRecord {
  RecordHeader header;
};

// Added to the site of a slice that goes on with an earlier one, as its fiber or coroutine is resumed.
inline constexpr SiteId resumed_slice = 1U << 31;

// For slice_begin (argument: the site), slice_end (argument: how many slices stay open).
struct SliceRecord {
  RecordHeader header;
  std::uint64_t ticks;
};

// For task and task_segment. Argument: the name. A task's labels follow.
struct TaskRecord {
  RecordHeader header;
  std::uint32_t id;
  std::uint32_t parent_id;  // Of the task that it is a part of, or 0.
  std::uint32_t label_count;
  std::int64_t start_ns;
  std::int64_t wall_ns;
  std::int64_t cpu_ns;
  std::int64_t allocated_bytes;
};

// What a thread was waiting in, if that was one of the functions that the runtime wraps.
enum class PauseKind : std::uint8_t { unknown, lock, condition, sleep };

// A stretch of a thread's work for a task, in which it was off the processor. Argument: the task's id.
struct PauseRecord {
  RecordHeader header;
  std::int64_t start_ns;
  std::int64_t end_ns;
  std::int64_t off_ns;
  std::int64_t woken_ns;  // When the wait could have ended. It counts only if it lies within the stretch.
  std::uint32_t waker;    // The slot, plus one, of the thread that signalled the condition.
  std::uint8_t sleeps;    // 2 for any more than one.
  bool was_preempted;
  PauseKind kind;
};

// Argument: the key.
struct StateRecord {
  RecordHeader header;
  std::uint64_t ticks;
  std::uint64_t value;  // A TextId.
};

// Argument: the name.
struct CounterRecord {
  RecordHeader header;
  std::uint64_t ticks;
  double value;
};

}  // namespace pprofkit::shared
