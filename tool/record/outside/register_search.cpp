#include "record/outside/register_search.hpp"

#include "shared/calls.hpp"

namespace pprofkit::record {
namespace {

// What the instruction before this address calls, with a PLT stub followed to its end.
std::optional<std::uint64_t> function_called(RemoteMemory& memory, std::uint64_t address) {
  shared::CodeBefore code{};
  if (!memory.is_in_module(address) || !memory.read(address - sizeof code, &code, sizeof code)) {
    return std::nullopt;
  }
  std::optional<std::uint64_t> target = shared::call_target(code, address);
  if (!target || *target == shared::indirect_target) {
    return target;
  }
  shared::StubCode stub{};
  if (!memory.is_in_module(*target) || !memory.read(*target, &stub, sizeof stub)) {
    return std::nullopt;
  }
  const std::optional<std::uint64_t> slot = shared::stub_slot(stub, *target);
  if (slot && memory.function_start(*target) == 0) {
    memory.read(*slot, &*target, sizeof *target);
  }
  return target;
}

// A frame pointer points at the caller's saved one, with the return address just above it. The frame may hold
// stale return addresses, so `accepts` judges each by the function that was called.
std::optional<std::uint64_t> find_frame_record(RemoteMemory& memory, std::uint64_t stack_pointer,
                                               const auto& accepts) {
  constexpr std::uint64_t alignment = 16;
  std::uint64_t return_address = 0;
  for (std::uint64_t record = (stack_pointer + alignment - 1) / alignment * alignment;
       record < stack_pointer + largest_frame &&
       memory.read(record + 8, &return_address, sizeof return_address);
       record += alignment) {
    if (const std::optional<std::uint64_t> called = function_called(memory, return_address);
        called && accepts(*called)) {
      return record;
    }
  }
  return std::nullopt;
}

// The address after the caller's call of the function that holds `address`. That function may have no symbol,
// and is then taken to start at the nearest place that is called.
std::optional<std::uint64_t> find_call(RemoteMemory& memory, std::uint64_t caller, std::uint64_t address) {
  constexpr std::uint64_t instruction_size = 4;
  constexpr std::uint64_t largest_leaf = 512;
  std::optional<std::uint64_t> nearest;
  std::uint64_t least_distance = largest_leaf;
  for (std::uint64_t at = caller; memory.function_start(at) == caller; at += instruction_size) {
    const std::optional<std::uint64_t> called = function_called(memory, at + instruction_size);
    if (called && address - *called < least_distance &&
        memory.function_start(*called) == memory.function_start(address)) {
      least_distance = address - *called;
      nearest = at + instruction_size;
    }
  }
  return nearest;
}

}  // namespace

std::optional<std::uint64_t> find_frame_pointer(RemoteMemory& memory, std::uint64_t address,
                                                std::uint64_t stack_pointer) {
  const std::uint64_t function = memory.function_start(address);
  return find_frame_record(memory, stack_pointer, [&](std::uint64_t called) {
    return called == shared::indirect_target || called == function || function == 0;
  });
}

// The first frame on the stack is the caller's, and its own return address tells which function that is.
std::optional<std::uint64_t> find_link_register(RemoteMemory& memory, std::uint64_t address,
                                                std::uint64_t stack_pointer) {
  std::optional<std::uint64_t> link;
  find_frame_record(memory, stack_pointer, [&](std::uint64_t caller) {
    link = caller != shared::indirect_target ? find_call(memory, caller, address) : std::nullopt;
    return true;
  });
  return link;
}

}  // namespace pprofkit::record
