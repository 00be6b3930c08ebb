#pragma once

#include "record/memory/address_space.hpp"
#include "record/outside/memory_maps.hpp"

namespace pprofkit::record {

struct PlacedBlock {
  std::uint64_t address;
  const Block* block;

  std::uint64_t end() const { return address + block->size; }
};

inline MemoryOwner owner_of_block(const HeapAccount* account) {
  return account != nullptr ? MemoryOwner{run::MemoryPart::heap, account->place}
                            : MemoryOwner{run::MemoryPart::unrecorded};
}

// A part of one mapping with one owner.
struct Piece {
  std::uint64_t start;
  std::uint64_t end;
  MemoryOwner owner;
  const MemoryMapping* mapping;
};

// All of a process's memory at one time: the kernel's mappings, divided by what the runtime has told.
struct Layout {
  std::vector<MemoryMapping> mappings;
  // In ascending order. A large block is a piece of its own. Smaller ones lie in the allocator's pieces.
  std::vector<Piece> pieces;

  bool has_runtime = false;  // False once the process has run a program that is not recorded.

  const Piece* piece_at(std::uint64_t address, const Piece* guess = nullptr) const;
};

// It remembers the sizes of the ELF files that it has met.
class LayoutReader {
 public:
  // Regions that turn out to hold heap blocks are marked as the allocator's in `space`.
  Layout read(pid_t pid, AddressSpace& space);

 private:
  std::uint64_t loaded_size(pid_t pid, const MemoryMapping& first);

  std::map<std::pair<std::string, std::uint64_t>, std::uint64_t> loaded_sizes_;  // By device and inode.
};

}  // namespace pprofkit::record
