#pragma once

#include "core/system.hpp"
#include "shared/arena.hpp"

// The sampled blocks that have not been freed, by address.
//
// Every free must ask whether its block is one, so two bit filters answer first, with no lock: a coarse one
// that is small enough to stay in the nearest cache, and for the few that pass it, a fine one.
namespace pprofkit::runtime {

inline constexpr std::size_t live_filter_bits = 1 << 21;
extern std::atomic<std::uint64_t> live_filter[live_filter_bits / 64];

inline constexpr std::size_t fine_bits_per_coarse = 64;
extern std::atomic<std::uint64_t> coarse_live_filter[live_filter_bits / fine_bits_per_coarse / 64];

inline bool has_bit(const std::atomic<std::uint64_t>* words, std::size_t index) {
  return (words[index / 64].load(relaxed) >> (index % 64) & 1) != 0;
}

inline std::size_t live_filter_index(std::uint64_t address) {
  return ((address >> 4) ^ (address >> 25)) % live_filter_bits;
}

inline bool may_be_live_block(const void* block) {
  const std::size_t index = live_filter_index(reinterpret_cast<std::uintptr_t>(block));
  if (!has_bit(coarse_live_filter, index / fine_bits_per_coarse)) [[likely]] {
    return false;
  }
  return has_bit(live_filter, index);
}

// The rest run under process_mutex. A block's weight is not 0. It replaces any earlier one with its address.
bool add_live_block(std::uint64_t block, std::uint64_t weight);

// Returns its weight, or 0 if it is not there.
std::uint64_t remove_live_block(std::uint64_t block);

void for_each_live_block(shared::Arena& arena,
                         void (*visit)(shared::Arena&, std::uint64_t block, std::uint64_t weight));

void clear_live_blocks();

}  // namespace pprofkit::runtime
