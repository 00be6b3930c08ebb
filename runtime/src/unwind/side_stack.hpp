#pragma once

#include "core/thread.hpp"
#include "unwind/checked_memory.hpp"

// The stack that a program is running on may have only a few hundred bytes left, so samples are taken on each
// thread's side stack.
//
// It is also the thread's alternate signal stack, where the kernel puts a signal's frame, until the program
// sets one of its own. The program is never told of it.
namespace pprofkit::runtime {

// This folder's part of a thread.
struct ThreadStacks {
  AddressRange own;   // Within the one that it started on; empty if that is not known.
  stack_t alternate;  // The program's. Its size is 0 if there is none.
};

inline ThreadStacks& stacks_of(Thread& thread) {
  return inside<ThreadStacks>(&thread.unwind);
}

// For the creator of a thread. The attributes may be null.
void note_stack_size(Thread& thread, const pthread_attr_t* attributes);

// For the thread itself, as it begins and ends.
void open_side_stack(Thread& thread);
void close_side_stack(Thread& thread);

inline AddressRange side_stack_of(const Thread& thread) {
  return {reinterpret_cast<Address>(&thread) - side_stack_size, side_stack_size};
}

extern "C" __attribute__((visibility("hidden"))) void pprofkit_call_on_stack(void* argument,
                                                                             void (*function)(void*),
                                                                             Address top);

// Every signal must be blocked, unless `depth` leaves room above for a sample.
template <class Work>
inline __attribute__((always_inline)) void run_on_side_stack(Thread& thread, Work work,
                                                             std::size_t depth = 0) {
  const AddressRange stack = side_stack_of(thread);
  const auto here = reinterpret_cast<Address>(__builtin_frame_address(0));
  pprofkit_call_on_stack(
      &work, [](void* argument) { (*static_cast<Work*>(argument))(); },
      stack.contains(here) ? 0 : stack.end() - depth);
}

// How much is left of the alternate signal stack, ours or the program's, that holds an address; or nothing.
std::optional<std::size_t> room_on_alternate_stack(Thread& thread, const void* address);

}  // namespace pprofkit::runtime
