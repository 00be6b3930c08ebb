#include "record/memory/leak_scan.hpp"

#include <algorithm>
#include <filesystem>

#include "analysis/own_code.hpp"
#include "shared/openmp.hpp"

namespace pprofkit::record {
namespace {

using run::MemoryPart;

constexpr std::uint64_t word_size = sizeof(std::uint64_t);

class LeakScan {
 public:
  LeakScan(pid_t pid, const Layout& layout, const AddressSpace& space)
      : layout_(layout), memory_(pid, "mem"), pages_(pid) {
    heap_.reserve(space.blocks().size());
    for (const auto& [address, block] : space.blocks()) {
      heap_.push_back({{address, &block}});
    }
    std::ranges::sort(heap_, {}, &Node::address);
    for (const auto& [address, block] : space.pool_blocks()) {
      pools_.push_back({{address, &block}, true});
    }
  }

  bool can_read(std::uint64_t address) { return !memory_.read(address, std::span(room_).first(1)).empty(); }

  void mark_from_roots(std::span<const ThreadRegisters> threads) {
    std::map<const Piece*, std::uint64_t> live_stacks;
    for (const ThreadRegisters& thread : threads) {
      for (const std::uint64_t word : thread.words) {
        follow(word);
        // A thread on a fiber or in a signal handler still has its thread pointer in its own stack.
        if (const Piece* piece = layout_.piece_at(word)) {
          live_stacks.emplace(piece, UINT64_MAX);
        }
      }
      if (const Piece* piece = layout_.piece_at(thread.stack_pointer)) {
        std::uint64_t& lowest = live_stacks.emplace(piece, UINT64_MAX).first->second;
        lowest = std::min(lowest, thread.stack_pointer);
      }
      follow(thread.stack_pointer);
    }
    const MemoryMapping* library = nullptr;
    for (const Piece& piece : layout_.pieces) {
      library = piece.mapping->inode != 0 ? piece.mapping : library;
      const auto live = live_stacks.find(&piece);
      if (piece.owner.part == MemoryPart::static_data && library != nullptr) {
        scan_static_data(piece, library->name);
      } else if (piece.owner.stack_top == 0 && piece.owner.part != MemoryPart::stacks) {
        scan_if_root(piece);
      } else if (live != live_stacks.end() && live->second != UINT64_MAX) {
        scan(live->second, piece.end);
      } else if (piece.owner.part == MemoryPart::stacks &&
                 (live != live_stacks.end() || piece.mapping->name == "[stack]")) {
        scan(piece.start, piece.end);
      }
    }
    spread();
  }

  // Marks the blocks that are not reached yet and pass the test, and what they point to.
  void mark_from_blocks(Reach reach, const std::function<bool(const Block&)>& test) {
    mark_ = reach;
    for_each_node([&](Node& node) {
      if (node.reach == Reach::leaked && test(*node.block)) {
        visit(node);
      }
    });
    spread();
  }

  void mark_indirect_leaks() {
    mark_ = Reach::leaked_indirectly;
    for_each_node([&](Node& node) {
      if (node.reach == Reach::leaked) {
        // A block that only its own descendants point to stays a direct leak.
        node.reach = mark_;
        pending_.push_back(&node);
        spread();
        node.reach = Reach::leaked;
      }
    });
  }

  std::vector<JudgedBlock> judged() {
    std::vector<JudgedBlock> blocks;
    for_each_node([&](const Node& node) {
      std::uint64_t bytes = node.block->size;
      for (const Node& inner :
           node.is_of_pool ? std::span<Node>() : pool_nodes_in(node.address, node.end())) {
        bytes -= std::min(bytes, inner.block->size);
      }
      blocks.push_back({node.block, bytes, node.reach});
    });
    return blocks;
  }

 private:
  struct Node : PlacedBlock {
    bool is_of_pool = false;
    Reach reach = Reach::leaked;
    bool was_scanned = false;
  };

  void for_each_node(auto action) {
    std::ranges::for_each(heap_, action);
    std::ranges::for_each(pools_, action);
  }

  static Node* node_at(std::vector<Node>& nodes, std::uint64_t address) {
    if (nodes.empty() || address < nodes.front().address || address > nodes.back().end()) {
      return nullptr;
    }
    Node& node = *std::prev(std::ranges::upper_bound(nodes, address, {}, &Node::address));
    // `new T[0]` allocates only the count of its elements, and returns the address after that.
    const bool is_empty_array = address == node.end() && node.block->size == word_size;
    return address < node.end() || address == node.address || is_empty_array ? &node : nullptr;
  }

  std::span<Node> pool_nodes_in(std::uint64_t start, std::uint64_t end) {
    return {std::ranges::lower_bound(pools_, start, {}, &Node::address),
            std::ranges::lower_bound(pools_, end, {}, &Node::address)};
  }

  void visit(Node& node) {
    node.reach = mark_;
    pending_.push_back(&node);
  }

  // The C library points to the header of a free chunk, which overlaps the end of the block before it.
  bool is_chunk_header(std::uint64_t word, const Node& node) const {
    return is_in_c_library_ && word != node.address && word + word_size >= node.end();
  }

  void follow(std::uint64_t word) {
    for (Node* node : {node_at(heap_, word), node_at(pools_, word)}) {
      if (node != nullptr && node->reach == Reach::leaked && !is_chunk_header(word, *node)) {
        visit(*node);
      }
    }
  }

  void spread() {
    while (!pending_.empty()) {
      Node& node = *pending_.back();
      pending_.pop_back();
      if (!std::exchange(node.was_scanned, true)) {
        node.is_of_pool ? scan_all(node.address, node.end())
                        : scan(node.address, node.end() + node.block->spare_bytes);
      }
    }
  }

  void scan_static_data(const Piece& piece, const std::string& library) {
    is_in_c_library_ = shared::is_library(std::filesystem::path(library).filename().native(), "libc");
    // An allocator points to blocks without holding them.
    if (!analysis::is_allocator_module(library)) {
      scan(piece.start, piece.end);
    }
    is_in_c_library_ = false;
  }

  void scan_if_root(const Piece& piece) {
    const MemoryMapping& mapping = *piece.mapping;
    const MemoryPart part = piece.owner.part;
    const bool is_written = mapping.anonymous + mapping.swapped + mapping.in_huge_pages > 0 ||
                            (mapping.access[1] == 'w' && mapping.access[3] == 's');
    if ((part == MemoryPart::mapped || part == MemoryPart::files || part == MemoryPart::other) &&
        is_written && !mapping.has_flag("io") && !mapping.has_flag("pf")) {
      scan(piece.start, piece.end);
    }
  }

  // A pool's blocks keep others alive only if they are reached themselves.
  void scan(std::uint64_t start, std::uint64_t end) {
    for (const Node& node : pool_nodes_in(start, end)) {
      scan_all(start, node.address);
      start = node.end();
    }
    scan_all(start, end);
  }

  void scan_all(std::uint64_t start, std::uint64_t end) {
    const std::uint64_t page = page_size();
    // Reading a page that was never touched would make the kernel map it.
    const bool skips_absent = end > start + 16 * page;
    for (start = (start + word_size - 1) / word_size * word_size; start + word_size <= end;) {
      const std::uint64_t next = std::min(end, (start / page + 1) * page);
      const std::optional<PageMap::Page> state = skips_absent ? pages_.page_at(start) : std::nullopt;
      if (!state || state->is_resident || state->is_swapped) {
        for (const std::uint64_t word :
             memory_.read(start, std::span(room_).first((next - start) / word_size))) {
          follow(word);
        }
      }
      start = next;
    }
  }

  const Layout& layout_;
  ProcessFile memory_;
  PageMap pages_;
  std::vector<std::uint64_t> room_ = std::vector<std::uint64_t>(page_size() / word_size);
  std::vector<Node> heap_;
  std::vector<Node> pools_;
  std::vector<Node*> pending_;
  Reach mark_ = Reach::reachable;
  bool is_in_c_library_ = false;
};

}  // namespace

std::optional<std::vector<JudgedBlock>> scan_for_leaks(pid_t pid, const Layout& layout,
                                                       const AddressSpace& space,
                                                       std::span<const ThreadRegisters> threads,
                                                       const LeakScanRules& rules) {
  LeakScan scan(pid, layout, space);
  const auto is_readable = [&] { return layout.has_runtime && scan.can_read(threads.front().stack_pointer); };
  if (!is_readable()) {
    return std::nullopt;
  }
  scan.mark_from_roots(threads);
  scan.mark_from_blocks(Reach::reachable, rules.is_root);
  scan.mark_from_blocks(Reach::suppressed, rules.is_suppressed);
  scan.mark_indirect_leaks();
  // It may have been killed meanwhile.
  return is_readable() ? std::optional(scan.judged()) : std::nullopt;
}

}  // namespace pprofkit::record
