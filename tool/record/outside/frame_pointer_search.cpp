#include "record/outside/frame_pointer_search.hpp"

#include "shared/calls.hpp"

namespace pprofkit::record {
namespace {

bool is_stub_for(RemoteMemory& memory, std::uint64_t stub, std::uint64_t callee) {
  shared::StubCode code{};
  if (memory.function_start(stub) != 0 || !memory.read(stub, &code, sizeof code)) {
    return false;
  }
  const std::optional<std::uint64_t> slot = shared::stub_slot(code, stub);
  std::uint64_t target = 0;
  return slot && memory.read(*slot, &target, sizeof target) && target == callee;
}

// Whether the instruction before this address could have called the function that starts at `callee`.
// The frame may hold stale return addresses; most are from calls that it made itself, or plainly to others.
bool may_return_from(RemoteMemory& memory, std::uint64_t address, std::uint64_t callee) {
  shared::CodeBefore code{};
  if (!memory.is_in_module(address) || !memory.read(address - sizeof code, &code, sizeof code)) {
    return false;
  }
  const std::optional<std::uint64_t> target = shared::call_target(code, address);
  return target && (*target == shared::indirect_target || *target == callee ||
                    (memory.is_in_module(*target) && (callee == 0 || is_stub_for(memory, *target, callee))));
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
