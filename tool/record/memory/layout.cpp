#include "record/memory/layout.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "shared/heap.hpp"
#include "shared/openmp.hpp"

namespace pprofkit::record {
namespace {

using run::MemoryPart;

// From the first byte of its first segment to the last of its zeroed data. 0 if it is no ELF file.
std::uint64_t read_loaded_size(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) {
    return 0;
  }
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ, nullptr);
  std::uint64_t start = UINT64_MAX;
  std::uint64_t end = 0;
  GElf_Phdr segment{};
  for (int index = 0; elf != nullptr && gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD) {
      start = std::min(start, segment.p_vaddr / page_size() * page_size());
      end = std::max(end, (segment.p_vaddr + segment.p_memsz + page_size() - 1) / page_size() * page_size());
    }
  }
  elf_end(elf);
  close(file);
  return end - std::min(start, end);
}

bool is_arena(const MemoryMapping& mapping) {
  return mapping.name.starts_with("/memfd:pprofkit-");
}

bool is_runtime_library(const MemoryMapping& mapping) {
  return shared::is_library(std::filesystem::path(mapping.name).filename().native(), "libpprofkit");
}

// Shared memory has a file's name too.
bool is_of_file(const MemoryMapping& mapping) {
  return mapping.name.starts_with('/') && !mapping.name.starts_with("/dev/zero") &&
         !mapping.name.starts_with("/memfd:") && !mapping.name.starts_with("/SYSV") &&
         !mapping.name.starts_with("/anon_hugepage");
}

MemoryPart part_by_name(const MemoryMapping& mapping, bool is_loaded_file) {
  if (is_arena(mapping) || is_runtime_library(mapping)) {
    return MemoryPart::profiler;
  }
  if (is_loaded_file) {
    return mapping.access[2] != 'x' && (mapping.access[1] == 'w' || mapping.anonymous > 0)
               ? MemoryPart::static_data
               : MemoryPart::code;
  }
  if (mapping.name == "[heap]") {
    return MemoryPart::allocator;
  }
  if (mapping.name == "[stack]") {
    return MemoryPart::stacks;
  }
  if (mapping.name.starts_with("[v")) {
    return MemoryPart::code;
  }
  return is_of_file(mapping) ? MemoryPart::files : MemoryPart::other;
}

void paint_over(MemoryOwners& owners, const MemoryOwners& layer, AddressRange within) {
  for (auto [entry, end] = layer.equal_range(within); entry != end; ++entry) {
    owners.set({entry->first & within, entry->second});
  }
}

std::span<const PlacedBlock> blocks_in(const std::vector<PlacedBlock>& blocks, AddressRange range) {
  return {std::ranges::lower_bound(blocks, range.lower(), {}, &PlacedBlock::address),
          std::ranges::lower_bound(blocks, range.upper(), {}, &PlacedBlock::address)};
}

// An arena has an aligned range to itself, and what it does not use yet is inaccessible.
bool is_glibc_arena(const Layout& layout, const Piece& piece) {
  constexpr std::uint64_t alignment = 64 << 20;
  const MemoryMapping* next = piece.mapping + 1;
  const bool has_reserve = next != layout.mappings.data() + layout.mappings.size() &&
                           next->start == piece.end && next->access == "---p" && next->end % alignment == 0;
  return piece.start % alignment == 0 &&
         (has_reserve || piece.end % alignment == 0 || piece.mapping->has_flag("nr"));
}

// The heap blocks that start in one piece.
struct Contents {
  bool has_blocks = false;
  bool has_small_blocks = false;
};

// The C library also maps single blocks, which the kernel merges with any neighbour. Those do not make the
// whole range the allocator's.
bool is_among_small_blocks(std::uint64_t address, const Block& block, std::uint64_t page) {
  constexpr std::uint64_t chunk_header = 16;
  return block.size < shared::large_block_size && (address & (page - 1)) != chunk_header;
}

void add_pieces(Layout& layout, const Piece& whole, const std::vector<PlacedBlock>& large_blocks) {
  const AddressRange range(whole.start, whole.end);
  const MemoryOwner& owner = whole.owner;
  std::uint64_t start = range.lower();
  const auto add_until = [&](std::uint64_t end, const MemoryOwner& whose) {
    end = std::min(end, range.upper());
    if (end > start) {
      layout.pieces.push_back({std::exchange(start, end), end, whose, whole.mapping});
    }
  };
  // A block can span several mappings.
  std::span<const PlacedBlock> blocks = blocks_in(large_blocks, range);
  if (blocks.data() != large_blocks.data()) {
    blocks = {blocks.data() - 1, blocks.size() + 1};
  }
  for (const PlacedBlock& placed : blocks) {
    add_until(placed.address, owner);
    add_until(placed.end(), owner_of_block(placed.block->account));
  }
  add_until(range.upper(), owner);
}

// There can be millions of blocks, so they are passed over once, in no order.
void divide_among_blocks(Layout& layout, AddressSpace& space) {
  std::vector<Contents> contents(layout.pieces.size());
  std::vector<PlacedBlock> large_blocks;
  const std::uint64_t page = page_size();
  const Piece* holder = nullptr;
  for (const auto& [address, block] : space.blocks()) {
    if (block.size >= shared::large_block_size && block.weight == 1) {
      large_blocks.push_back({address, &block});
    }
    holder = layout.piece_at(address, holder);
    if (holder != nullptr) {
      Contents& found = contents[holder - layout.pieces.data()];
      found.has_blocks = true;
      found.has_small_blocks |= is_among_small_blocks(address, block, page);
    }
  }
  std::ranges::sort(large_blocks, {}, &PlacedBlock::address);
  auto found = contents.begin();
  for (Piece piece : std::exchange(layout.pieces, {})) {
    const AddressRange range(piece.start, piece.end);
    const MemoryPart part = piece.owner.part;
    if (part == MemoryPart::mapped && found->has_blocks) {
      piece.owner = {MemoryPart::allocator};
      space.map(range, piece.owner);
    } else if (part == MemoryPart::mapped && is_of_file(*piece.mapping)) {
      piece.owner.part = MemoryPart::files;
    } else if (found->has_small_blocks || (part == MemoryPart::other && is_glibc_arena(layout, piece))) {
      piece.owner = {MemoryPart::allocator};
    }
    add_pieces(layout, piece, large_blocks);
    ++found;
  }
}

}  // namespace

const Piece* Layout::piece_at(std::uint64_t address, const Piece* guess) const {
  if (guess != nullptr && address - guess->start < guess->end - guess->start) {
    return guess;
  }
  const auto piece = std::ranges::upper_bound(pieces, address, {}, &Piece::end);
  return piece != pieces.end() && piece->start <= address ? &*piece : nullptr;
}

std::uint64_t LayoutReader::loaded_size(pid_t pid, const MemoryMapping& first) {
  const auto [entry, is_new] = loaded_sizes_.try_emplace({first.device, first.inode});
  if (is_new) {
    entry->second = read_loaded_size(fmt::format("/proc/{}/root{}", pid, first.name));
  }
  return entry->second;
}

Layout LayoutReader::read(pid_t pid, AddressSpace& space) {
  Layout layout{.mappings = read_memory_mappings(pid)};
  layout.has_runtime = std::ranges::any_of(layout.mappings, is_arena);
  std::set<std::string_view> loaded_files;
  for (const MemoryMapping& mapping : layout.mappings) {
    if (mapping.access[2] == 'x' && is_of_file(mapping)) {
      loaded_files.insert(mapping.name);
    }
  }

  MemoryOwners zeroed_data;
  for (const MemoryMapping& mapping : layout.mappings) {
    const AddressRange whole_mapping(mapping.start, mapping.end);
    const bool is_loaded_file = loaded_files.contains(mapping.name);
    const MemoryPart part = part_by_name(mapping, is_loaded_file);
    const bool is_programs = boost::icl::intersects(space.regions(), whole_mapping);
    if (is_loaded_file && mapping.offset == 0 && !is_programs) {
      zeroed_data.set({{mapping.start, mapping.start + loaded_size(pid, mapping)},
                       {is_runtime_library(mapping) ? MemoryPart::profiler : MemoryPart::static_data}});
    }
    MemoryOwners owners;
    owners.set({whole_mapping, {part}});
    if (part == MemoryPart::other) {
      paint_over(owners, space.thread_memory(), whole_mapping);
    }
    if (mapping.inode == 0) {
      paint_over(owners, zeroed_data, whole_mapping);
    }
    paint_over(owners, space.regions(), whole_mapping);
    for (const auto& [range, owner] : owners) {
      layout.pieces.push_back({range.lower(), range.upper(), owner, &mapping});
    }
  }
  divide_among_blocks(layout, space);
  return layout;
}

}  // namespace pprofkit::record
