#include "record/memory/address_space.hpp"

#include <algorithm>
#include <cmath>

#include "shared/heap.hpp"

namespace pprofkit::record {

void AddressSpace::count(const Block& block, bool is_resize) {
  if (block.is_counted()) {
    accounts_->allocate(block, is_resize);
    live_bytes_ += block.amount().bytes;
  }
}

void AddressSpace::count_release(const Block& block, std::int64_t time, bool is_temporary) {
  if (block.is_counted()) {
    accounts_->release(block, time, is_temporary);
    live_bytes_ -= block.amount().bytes;
  }
}

void AddressSpace::allocate(std::uint64_t address, const Block& block, bool is_resize) {
  if (!blocks_.try_emplace(address, block).second) {
    release(address, UINT64_MAX, block.born_ns, false);
    blocks_.emplace(address, block);
  }
  if (block.size >= shared::backing_block_size) {
    backing_candidates_.insert(address);
  }
  count(block, is_resize);
}

void AddressSpace::release(std::uint64_t address, std::uint64_t ticks, std::int64_t time, bool is_temporary) {
  const auto entry = blocks_.find(address);
  // That of a realloc can come after another thread has got the address.
  if (entry == blocks_.end() || ticks < entry->second.born_ticks) {
    return;
  }
  const Block& block = entry->second;
  erase_pool_blocks(address, address + block.size, time);
  count_release(block, time, is_temporary);
  if (block.size >= shared::backing_block_size) {
    backing_candidates_.erase(address);
  }
  blocks_.erase(entry);
}

void AddressSpace::allocate_in_pool(std::uint64_t address, const Block& block) {
  erase_pool_blocks(address, address + std::max<std::uint64_t>(block.size, 1), block.born_ns);
  PoolBlock& added = pool_blocks_[address] = {block};
  if (auto after = backing_candidates_.upper_bound(address); after != backing_candidates_.begin()) {
    const std::uint64_t start = *--after;
    if (const Block& backing = blocks_.at(start); address - start < backing.size) {
      added.backing = backing.account;
      added.borrowed_bytes = backing.is_counted() ? block.amount().bytes * backing.weight : 0;
    }
  }
  if (added.borrowed_bytes != 0) {
    accounts_->lend(*added.backing, added.borrowed_bytes);
    live_bytes_ -= added.borrowed_bytes;
  }
  count(block, false);
}

AddressSpace::PoolBlocks::iterator AddressSpace::erase_pool_block(PoolBlocks::iterator entry,
                                                                  std::int64_t time) {
  const PoolBlock& block = entry->second;
  count_release(block, time, false);
  if (block.borrowed_bytes != 0) {
    accounts_->take_back(*block.backing, block.borrowed_bytes);
    live_bytes_ += block.borrowed_bytes;
  }
  return pool_blocks_.erase(entry);
}

void AddressSpace::erase_pool_blocks(std::uint64_t start, std::uint64_t end, std::int64_t time) {
  auto entry = pool_blocks_.lower_bound(start);
  if (entry != pool_blocks_.begin() && std::prev(entry)->first + std::prev(entry)->second.size > start) {
    --entry;
  }
  while (entry != pool_blocks_.end() && entry->first < end) {
    entry = erase_pool_block(entry, time);
  }
}

void AddressSpace::release_in_pool(std::uint64_t address, std::int64_t time) {
  if (const auto entry = pool_blocks_.find(address); entry != pool_blocks_.end()) {
    erase_pool_block(entry, time);
  }
}

void AddressSpace::absorb(std::uint64_t address) {
  if (const auto entry = blocks_.find(address); entry != blocks_.end() && entry->second.is_counted()) {
    accounts_->cancel(entry->second);
    live_bytes_ -= entry->second.amount().bytes;
    entry->second.standing = Block::Standing::absorbed;
  }
}

void AddressSpace::widen(std::uint64_t address, std::uint64_t usable_size) {
  if (const auto entry = blocks_.find(address); entry != blocks_.end() && usable_size > entry->second.size) {
    entry->second.spare_bytes = std::min<std::uint64_t>(usable_size - entry->second.size, UINT32_MAX);
  }
}

void AddressSpace::map(AddressRange range, const MemoryOwner& owner) {
  regions_.set({range, owner});
}

void AddressSpace::unmap(AddressRange range, std::int64_t time) {
  regions_.erase(range);
  erase_pool_blocks(range.lower(), range.upper(), time);
}

void AddressSpace::add_thread_memory(AddressRange range, run::MemoryPart part) {
  thread_memory_.set({range, {.part = part, .stack_top = range.upper()}});
}

AddressSpace AddressSpace::inherited() const {
  AddressSpace copy = *this;
  copy.live_bytes_ = 0;
  const auto inherit = [](Block& block) {
    if (block.is_counted() || block.standing == Block::Standing::early) {
      block.standing = Block::Standing::inherited;
    }
  };
  for (auto& [address, block] : copy.blocks_) {
    inherit(block);
  }
  for (auto& [address, block] : copy.pool_blocks_) {
    inherit(block);
    block.borrowed_bytes = 0;
  }
  return copy;
}

void AddressSpace::abandon() {
  for (const auto& [address, block] : pool_blocks_) {
    if (block.is_counted()) {
      accounts_->abandon(block);
    }
    if (block.borrowed_bytes != 0) {
      // It stays out of the backing block's bytes in use.
      accounts_->take_back(*block.backing, block.borrowed_bytes);
      block.backing->in_use.bytes -= block.borrowed_bytes;
    }
  }
  for (const auto& [address, block] : blocks_) {
    if (block.is_counted()) {
      accounts_->abandon(block);
    }
  }
}

bool AddressSpace::is_pool_overfull_at(std::uint64_t address) const {
  constexpr int neighbours = 24;
  constexpr double impossible_density = 4;
  double lightest = HUGE_VAL;
  auto entry = pool_blocks_.lower_bound(address);
  for (int count = 0; count < neighbours && entry != pool_blocks_.end(); ++count, ++entry) {
    lightest = std::min(lightest, entry->second.amount().bytes);
  }
  return entry != pool_blocks_.end() &&
         lightest * neighbours > impossible_density * static_cast<double>(entry->first - address);
}

}  // namespace pprofkit::record
