#pragma once

#include "heap/heap_records.hpp"
#include "unwind/trail.hpp"

// In exact mode, each thread keeps the stacks that it has walked lately, so that it need not walk them again.
namespace pprofkit::runtime {

struct KnownStack {
  std::uint64_t origin_seed;  // The room is not cleared for a new thread or recording.
  std::uint64_t frames_hash;
  Trail trail;
};

// They are found by the stack pointer, which a few stacks may have in common.
struct KnownStacks {
  static constexpr std::size_t ways = 4;
  static constexpr std::size_t sets = 32;

  std::span<KnownStack, ways> at(Address sp) { return stacks[mix(sp, 0) % sets]; }

  KnownStack stacks[sets][ways];
};

inline KnownStack* find_known_stack(Thread& thread, const Registers& caller) {
  for (KnownStack& known : inside<KnownStacks>(&thread.heap_trails).at(caller.sp)) {
    if (known.origin_seed == heap_of(thread).origin_seed && known.trail.holds_for(caller)) {
      return &known;
    }
  }
  return nullptr;
}

inline KnownStack& room_for_stack(Thread& thread, const Registers& caller) {
  const std::size_t way = mix(heap_of(thread).origins_sent, 0) % KnownStacks::ways;
  return inside<KnownStacks>(&thread.heap_trails).at(caller.sp)[way];
}

}  // namespace pprofkit::runtime
