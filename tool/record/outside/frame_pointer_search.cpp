#include "record/outside/frame_pointer_search.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace pprofkit::record {
namespace {

std::int32_t distance_at(const std::uint8_t* code) {
  std::int32_t distance = 0;
  std::memcpy(&distance, code, sizeof distance);
  return distance;
}

// A stub is a jump through a table, with or without endbr64 and a prefix before it.
bool is_stub_for(RemoteMemory& memory, std::uint64_t stub, std::uint64_t callee) {
  std::array<std::uint8_t, 12> code{};
  if (memory.function_start(stub) != 0 || !memory.read(stub, code.data(), code.size())) {
    return false;
  }
  for (std::size_t at = 0; at <= 5; ++at) {
    if (code[at] == 0xff && code[at + 1] == 0x25) {
      std::uint64_t target = 0;
      return memory.read(stub + at + 6 + distance_at(&code[at + 2]), &target, sizeof target) &&
             target == callee;
    }
  }
  return false;
}

// Whether the instruction before this address could have called the function that starts at `callee`.
// The frame may hold stale return addresses; most are from calls that it made itself, or plainly to others.
bool may_return_from(RemoteMemory& memory, std::uint64_t address, std::uint64_t callee) {
  std::array<std::uint8_t, 7> code{};
  if (!memory.is_in_module(address) || !memory.read(address - code.size(), code.data(), code.size())) {
    return false;
  }
  constexpr std::uint8_t direct_call = 0xe8;
  if (code[2] == direct_call) {
    const std::uint64_t target = address + distance_at(&code[3]);
    return target == callee ||
           (memory.is_in_module(target) && (callee == 0 || is_stub_for(memory, target, callee)));
  }
  constexpr std::array<std::size_t, 5> indirect_call_sizes{2, 3, 4, 6, 7};
  return std::ranges::any_of(indirect_call_sizes, [&](std::size_t size) {
    const std::size_t at = code.size() - size;
    return code[at] == 0xff && (code[at + 1] & 0x38) == 0x10;
  });
}

}  // namespace

// A frame pointer points at the caller's saved one, with the return address just above it.
std::optional<std::uint64_t> find_frame_pointer(RemoteMemory& memory, std::uint64_t address,
                                                std::uint64_t stack_pointer) {
  const std::uint64_t callee = memory.function_start(address);
  std::uint64_t return_address = 0;
  for (std::uint64_t candidate = stack_pointer;
       candidate < stack_pointer + largest_frame &&
       memory.read(candidate + 8, &return_address, sizeof return_address);
       candidate += 8) {
    if (candidate % 16 == 0 && may_return_from(memory, return_address, callee)) {
      return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace pprofkit::record
