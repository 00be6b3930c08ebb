#include "record/memory/resident.hpp"

#include <algorithm>
#include <bit>

namespace pprofkit::record {
namespace {

using run::MemoryPart;

struct OwnerOrder {
  static auto key(const MemoryOwner& owner) {
    return std::pair(owner.part, owner.place ? Place::Hash()(*owner.place) + 1 : 0);
  }
  bool operator()(const MemoryOwner& left, const MemoryOwner& right) const { return key(left) < key(right); }
};

using BytesByOwner = std::map<MemoryOwner, double, OwnerOrder>;

struct BlockSum {
  double bytes = 0;
  double variance = 0;
};

// The resident bytes of any range of one process.
class ResidentPages {
 public:
  ResidentPages(pid_t pid, std::span<const MemoryMapping> mappings)
      : pages_(pid), mappings_(mappings), counted_(mappings.size()) {}

  // `counted` is what the whole mapping adds to the total.
  void set_counted(const MemoryMapping& mapping, double counted) {
    counted_[&mapping - mappings_.data()] = counted;
  }

  double within(const MemoryMapping& mapping, std::uint64_t start, std::uint64_t end) {
    const double counted = counted_[&mapping - mappings_.data()];
    const auto size = static_cast<double>(mapping.end - mapping.start);
    const double if_even = static_cast<double>(end - start) * counted / size;
    if (counted == 0 || counted == size) {
      return if_even;
    }
    // The kernel's page of zeros looks shared too, but is in no count.
    const auto shared = static_cast<double>(mapping.resident - mapping.unshared);
    const double share_of_shared =
        shared > 0 ? std::clamp((counted - static_cast<double>(mapping.unshared)) / shared, 0.0, 1.0) : 0;
    double bytes = 0;
    while (start < end) {
      const std::optional<PageMap::Page> page = page_at(start);
      if (!page) {
        return if_even;
      }
      const std::uint64_t next = std::min(end, (start | (page_size_ - 1)) + 1);
      if (page->is_resident) {
        bytes += static_cast<double>(next - start) * (page->is_unshared ? 1 : share_of_shared);
      }
      start = next;
    }
    return bytes;
  }

  BlockSum of_block(const Piece& piece, std::uint64_t address, const Block& block) {
    const double bytes = within(*piece.mapping, address, std::min(address + block.size, piece.mapping->end));
    return {block.weight * bytes, bytes * bytes * block.weight * (block.weight - 1)};
  }

 private:
  static constexpr std::size_t window_pages = 64;
  using Window = std::array<std::optional<PageMap::Page>, window_pages>;

  // Blocks come in no order, so what has been read is kept.
  std::optional<PageMap::Page> page_at(std::uint64_t address) {
    const std::uint64_t page = address >> std::countr_zero(page_size_);
    const auto [window, is_new] = windows_.try_emplace(page / window_pages);
    for (std::size_t index = 0; is_new && index < window_pages; ++index) {
      window->second[index] = pages_.page_at((window->first * window_pages + index) * page_size_);
    }
    return window->second[page % window_pages];
  }

  PageMap pages_;
  absl::flat_hash_map<std::uint64_t, Window> windows_;
  const std::uint64_t page_size_ = page_size();
  std::span<const MemoryMapping> mappings_;
  std::vector<double> counted_;
};

// The largest piece gets the rest, so a vast reservation is never read page by page.
void add_mapping(BytesByOwner& rows, std::span<const Piece> pieces, double counted, ResidentPages& pages) {
  const auto size = [](const Piece& piece) { return piece.end - piece.start; };
  const Piece& largest = *std::ranges::max_element(pieces, {}, size);
  for (const Piece& piece : pieces) {
    if (&piece != &largest) {
      const double bytes = std::min(counted, pages.within(*piece.mapping, piece.start, piece.end));
      rows[piece.owner] += bytes;
      counted -= bytes;
    }
  }
  rows[largest.owner] += counted;
}

// The guests are estimates, and are scaled down if they would not fit.
void move_to_guests(BytesByOwner& rows, const MemoryOwner& host, const BytesByOwner& guests) {
  double wanted = 0;
  for (const auto& [owner, bytes] : guests) {
    wanted += bytes;
  }
  const double moved = std::min(wanted, rows[host]);
  rows[host] -= moved;
  for (const auto& [owner, bytes] : guests) {
    rows[owner] += wanted > 0 ? bytes * moved / wanted : 0;
  }
}

absl::flat_hash_map<const HeapAccount*, BlockSum> sum_small_blocks(const Layout& layout,
                                                                   const AddressSpace& space,
                                                                   ResidentPages& pages) {
  absl::flat_hash_map<const HeapAccount*, BlockSum> sums;
  const Piece* piece = nullptr;
  for (const auto& [address, block] : space.blocks()) {
    piece = layout.piece_at(address, piece);
    if (piece != nullptr && piece->owner.part == MemoryPart::allocator &&
        block.standing != Block::Standing::absorbed) {
      const BlockSum one = pages.of_block(*piece, address, block);
      BlockSum& sum = sums[block.account];
      sum = {sum.bytes + one.bytes, sum.variance + one.variance};
    }
  }
  return sums;
}

}  // namespace

// Other programs map the same libraries, so the kernel's proportional size would be too low for files.
double ResidentCount::bytes_not_counted_yet(const MemoryMapping& mapping) {
  if (mapping.inode == 0) {
    return static_cast<double>(mapping.proportional);
  }
  auto& parts = files_[{mapping.device, mapping.inode, mapping.anonymous > 0}];
  const std::uint64_t size = mapping.end - mapping.start;
  // Neighbouring segments of a library have a page in common.
  const std::uint64_t margin = size > 2 * page_size() ? page_size() : 0;
  std::uint64_t start = mapping.offset;
  FilePart joined{start + size, 0, mapping.proportional};
  std::uint64_t before = 0;
  for (auto next = parts.lower_bound(start + size - margin);
       next != parts.begin() && std::prev(next)->second.end > mapping.offset + margin;) {
    const auto part = parts.extract(std::prev(next));
    start = std::min(start, part.key());
    joined.end = std::max(joined.end, part.mapped().end);
    joined.most_resident += part.mapped().most_resident;
    joined.proportional += part.mapped().proportional;
    before += part.mapped().counted();
  }
  joined.most_resident = std::max({joined.most_resident, mapping.resident, before});
  parts.emplace(start, joined);
  return static_cast<double>(joined.counted() - before);
}

void ResidentCount::add(pid_t pid, profile::Label pid_label, const Layout& layout, const AddressSpace& space,
                        bool is_heap_whole) {
  ResidentPages pages(pid, layout.mappings);
  BytesByOwner rows;
  for (auto first = layout.pieces.begin(); first != layout.pieces.end();) {
    const MemoryMapping& mapping = *first->mapping;
    const auto end = std::find_if(first, layout.pieces.end(),
                                  [&](const Piece& piece) { return piece.mapping != &mapping; });
    const double counted = bytes_not_counted_yet(mapping);
    pages.set_counted(mapping, counted);
    add_mapping(rows, {first, end}, counted, pages);
    first = end;
  }

  std::set<MemoryOwner, OwnerOrder> estimated;
  const auto count_in = [&](BytesByOwner& guests, const HeapAccount* account, const BlockSum& sum) {
    guests[owner_of_block(account)] += sum.bytes;
    heap_variance_ += sum.variance;
    if (sum.variance > 0) {
      estimated.insert(owner_of_block(account));
    }
  };
  const MemoryOwner allocator{MemoryPart::allocator};
  BytesByOwner small_blocks;
  for (const auto& [account, sum] : sum_small_blocks(layout, space, pages)) {
    count_in(small_blocks, account, sum);
  }
  move_to_guests(rows, allocator, small_blocks);
  std::map<MemoryOwner, BytesByOwner, OwnerOrder> pools_by_host;
  for (const auto& [address, block] : space.pool_blocks()) {
    if (const Piece* piece = layout.piece_at(address)) {
      count_in(pools_by_host[block.backing != nullptr ? owner_of_block(block.backing) : piece->owner],
               block.account, pages.of_block(*piece, address, block));
    }
  }
  for (const auto& [host, blocks] : pools_by_host) {
    move_to_guests(rows, host, blocks);
  }

  for (const auto& [owner, bytes] : rows) {
    const bool is_unknown = owner.part == MemoryPart::allocator && !is_heap_whole;
    if (bytes >= 0.5) {
      rows_.push_back({is_unknown ? MemoryPart::unrecorded : owner.part, owner.place, pid_label, bytes,
                       estimated.contains(owner)});
    }
  }
}

}  // namespace pprofkit::record
