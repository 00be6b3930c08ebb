#pragma once

#include <map>
#include <optional>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <boost/icl/interval_map.hpp>
#include <boost/icl/right_open_interval.hpp>

#include "record/memory/heap_accounts.hpp"

namespace pprofkit::record {

// Whose a range of addresses is.
struct MemoryOwner {
  run::MemoryPart part = run::MemoryPart::other;
  std::optional<Place> place;
  std::uint64_t stack_top = 0;  // Keeps neighbouring stacks apart.

  bool operator==(const MemoryOwner&) const = default;
};

using AddressRange = boost::icl::right_open_interval<std::uint64_t>;
using MemoryOwners =
    boost::icl::interval_map<std::uint64_t, MemoryOwner, boost::icl::partial_enricher, std::less,
                             boost::icl::inplace_identity, boost::icl::inter_section, AddressRange>;

// Blocks that are neighbours in memory get neighbouring slots, since programs often go through them in order.
struct NearbyHash {
  std::size_t operator()(std::uint64_t address) const {
    constexpr std::uint64_t scatter = 0x9e3779b97f4a7c15;
    constexpr int tag_bits = 7;  // Abseil keeps the lowest as a tag, and chooses the slot by the rest.
    const std::uint64_t slot = ((address >> 12) * scatter >> 24) + (address & 4095) / 32;
    return slot << tag_bits | address * scatter >> (64 - tag_bits);
  }
};

// In exact mode every allocation and release looks into it, so it is a flat table.
using BlocksByAddress = absl::flat_hash_map<std::uint64_t, Block, NearbyHash>;

// What the runtime has told of one process's memory. It keeps the accounts in step with its blocks.
class AddressSpace {
 public:
  struct PoolBlock : Block {
    HeapAccount* backing = nullptr;  // That of the heap block that it lies in.
    double borrowed_bytes = 0;
  };

  explicit AddressSpace(HeapAccounts& accounts) : accounts_(&accounts) {}

  // A block replaces any earlier one at its address, which was freed out of our sight.
  void allocate(std::uint64_t address, const Block& block, bool is_resize);
  void release(std::uint64_t address, std::uint64_t ticks, std::int64_t time, bool is_temporary);
  void allocate_in_pool(std::uint64_t address, const Block& block);
  void release_in_pool(std::uint64_t address, std::int64_t time);
  void absorb(std::uint64_t address);
  void widen(std::uint64_t address, std::uint64_t usable_size);
  void map(AddressRange range, const MemoryOwner& owner);
  void unmap(AddressRange range, std::int64_t time);
  void add_thread_memory(AddressRange range, run::MemoryPart part);

  // Unless all of it is inlined, gcc takes it for a call without effect and drops it.
  __attribute__((always_inline, flatten)) void prefetch(std::uint64_t address) const {
    blocks_.prefetch(address);
  }

  // As the child of a fork has it.
  AddressSpace inherited() const;
  // When the process has ended.
  void abandon();

  // Whether more sampled blocks of a pool lie after this address than could be in use together.
  bool is_pool_overfull_at(std::uint64_t address) const;

  double live_bytes() const { return live_bytes_; }
  const BlocksByAddress& blocks() const { return blocks_; }
  const std::map<std::uint64_t, PoolBlock>& pool_blocks() const { return pool_blocks_; }
  const MemoryOwners& regions() const { return regions_; }
  // That of ended threads too, since it is kept for later ones.
  const MemoryOwners& thread_memory() const { return thread_memory_; }

 private:
  using PoolBlocks = std::map<std::uint64_t, PoolBlock>;

  void count(const Block& block, bool is_resize);
  void count_release(const Block& block, std::int64_t time, bool is_temporary);
  PoolBlocks::iterator erase_pool_block(PoolBlocks::iterator entry, std::int64_t time);
  void erase_pool_blocks(std::uint64_t start, std::uint64_t end, std::int64_t time);

  HeapAccounts* accounts_;
  BlocksByAddress blocks_;
  std::set<std::uint64_t> backing_candidates_;
  PoolBlocks pool_blocks_;
  MemoryOwners regions_;
  MemoryOwners thread_memory_;
  double live_bytes_ = 0;
};

}  // namespace pprofkit::record
