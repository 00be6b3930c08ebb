#pragma once

#include <atomic>
#include <cstdint>

#include "records.hpp"

// How the runtime tells of a process's memory, and asks the recorder to look at it.
namespace pprofkit::shared {

// Every block of this size is recorded while resident memory is measured. The C library maps larger blocks
// one by one, and from outside nothing else would show that such a mapping belongs to the heap.
inline constexpr std::uint64_t large_block_size = 127 << 10;
// So is every block of this size, once the program has reported a pool: it may be the pool's backing memory.
inline constexpr std::uint64_t backing_block_size = 4000;

// How many stacks a thread can refer to by number. A new one takes the number of an earlier one.
inline constexpr std::size_t max_heap_origins = 4096;
inline constexpr std::uint32_t no_thread_slot = UINT32_MAX;

enum class HeapChange : std::uint8_t {
  allocate,
  release,
  pool_allocate,
  pool_release,
  absorb,  // A small block has turned out to be a pool's backing memory.
  widen,   // The program has asked for a block's usable size, and may keep pointers in all of it.
  map,
  unmap,
  fork,     // The address is a number for this fork.
  inherit,  // The first record of the child of that fork.
  // These two are in a ThreadMemory rather than in records.
  stack,
  own_memory,
};

struct HeapTraits {
  bool has_origin : 1;
  bool is_early : 1;      // It was allocated before the runtime had been loaded completely.
  bool is_resize : 1;     // It is the result of realloc.
  bool is_temporary : 1;  // The thread has allocated nothing since this block.
};

// Argument: the thread's slot. Its origin is the last heap_origin record of that thread with this number as
// its block.
//
// Threads write these to different streams, and the recorder orders them by their ticks. A release has its
// ticks from before the allocator could give the address out again.
struct HeapRecord {
  RecordHeader header;
  std::uint64_t ticks;
  std::uint64_t address;
  std::uint64_t size;
  std::uint32_t interval;  // The mean bytes between samples; 1 if this one was certain, 0 in exact mode.
  std::uint16_t origin;
  HeapChange change;
  HeapTraits traits;
};

struct MemoryRange {
  std::uint64_t start;
  std::uint64_t size;
};

struct ThreadMemory {
  MemoryRange stack;   // Empty unless pthread_create made it.
  MemoryRange own[2];  // The runtime's, in which a pointer does not keep a block from leaking.
};

// A process asks for a look when it is about to give memory back or to exit, and waits for the answer.
struct LookRequests {
  std::atomic<std::uint32_t> asked;
  std::atomic<std::uint32_t> answered;  // Catches up with `asked`.
  // The thread that is exiting, or 0. It has no pointer in a register, or below this place in its stack.
  std::atomic<std::int32_t> exiting_thread;
  std::uint64_t stack_pointer;
  std::uint64_t thread_pointer;
};

// What the recorder has seen, by which a process decides whether a look is worth waiting for.
struct LookAdvice {
  std::atomic<std::uint64_t> largest_resident;
  std::atomic<bool> is_over_budget;
};

}  // namespace pprofkit::shared
