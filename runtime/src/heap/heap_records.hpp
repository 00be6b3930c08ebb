#pragma once

#include "core/session.hpp"
#include "core/thread.hpp"
#include "shared/heap.hpp"
#include "unwind/machine.hpp"

// Sends the changes of the heap to the recorder. The caller is Busy, and was not before.
namespace pprofkit::runtime {

// This folder's part of a thread.
struct ThreadHeap {
  std::uint32_t session_serial;
  std::uint32_t interval;
  std::uint64_t random;
  std::uint64_t sample_at;      // In the thread's allocated bytes.
  std::int64_t to_pool_sample;  // Bytes from pools.
  std::uint32_t pool_interval;
  std::uint64_t origin_seed;  // Sets the origins of this recording apart from what the room held before.
  std::uint64_t origins_sent;
  std::uint64_t last_ticks;
  std::uint64_t fork_number;

  // The block that it recorded last, and its allocated bytes after that.
  AddressRange last_block;
  std::uint64_t bytes_after_last_block;

  bool has_allocated_since_last_block() const {
    return local.allocated_bytes.load(relaxed) != bytes_after_last_block;
  }
};

inline ThreadHeap& heap_of(Thread& thread) {
  return inside<ThreadHeap>(&thread.heap);
}

inline bool is_exact(const shared::Arena& arena) {
  return arena.settings.heap_interval == 0;
}

inline std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

// Later than the thread's last, and than whatever another thread did before this one got its pointer.
std::uint64_t read_heap_ticks(const shared::Arena& arena);

// Without a stack, from any thread. Ticks of 0 are now.
bool send_heap_change(shared::Arena& arena, const shared::HeapRecord& change);

// `caller` is a frame that is still on the stack.
bool send_heap_change_from(shared::Arena& arena, Thread& thread, const Registers& caller,
                           shared::HeapRecord& change);

// With the stack and labels of a thread that has a slot.
// It is inlined because each frame of ours is one more to unwind.
inline __attribute__((always_inline)) bool send_heap_change_with_origin(shared::Arena& arena, Thread& thread,
                                                                        shared::HeapRecord&& change) {
  Registers here{};
  read_own_registers(here);
  return send_heap_change_from(arena, thread, here, change);
}

// Under process_mutex.
bool write_heap_change(shared::Arena& arena, const shared::HeapRecord& change);

}  // namespace pprofkit::runtime
