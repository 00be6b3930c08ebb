#pragma once

#include "core/thread.hpp"

// A thread's life, and its place in the arena.
namespace pprofkit::runtime {

// Both are called under registry_mutex, by the thread or while it cannot be writing.
void open_thread_slot(shared::Arena& arena, Thread& thread);
void close_thread_slot(shared::Arena& arena, Thread& thread);

void reset_threads_in_child();

// Takes the lowest free slot, so that the recorder has few to look at. Null if there is none.
template <class Slot, std::size_t Count>
Slot* claim_slot(shared::Arena& arena, Slot (&slots)[Count], std::atomic<std::uint32_t>& ever_used) {
  constexpr std::uint32_t slots_between_doorbells = 256;
  for (std::uint32_t index = 0; index < Count; ++index) {
    auto expected = shared::SlotState::free;
    if (slots[index].state.load(relaxed) != expected ||
        !slots[index].state.compare_exchange_strong(expected, shared::SlotState::claimed)) {
      continue;
    }
    std::uint32_t used = ever_used.load();
    while (used <= index && !ever_used.compare_exchange_weak(used, index + 1)) {
    }
    if ((index + 1) % slots_between_doorbells == 0) {
      shared::ring_doorbell(arena);
    }
    return &slots[index];
  }
  return nullptr;
}

}  // namespace pprofkit::runtime
