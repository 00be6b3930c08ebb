// Without CFI, nothing says that a function keeps a frame pointer, or has set it yet. So each word that could
// be its return address is judged by the call before it, and the walk ends rather than name a wrong caller.

#include "shared/calls.hpp"
#include "unwind/steps.hpp"

namespace pprofkit::runtime {
namespace {

// Lower is likelier. Below these, it is the distance from the call's target to the code that is running.
constexpr std::uint64_t target_unknown = std::uint64_t{1} << 60;
constexpr std::uint64_t target_may_have_jumped = target_unknown + 1;
constexpr std::uint64_t impossible = target_unknown + 2;

std::uint64_t doubt_of(Address return_address, Address pc, CheckedMemory& memory, FileFinder& files) {
  shared::CodeBefore code;
  if (!memory.read_guess(return_address - sizeof code, code)) {
    return impossible;
  }
  const std::optional<Address> target = shared::call_target(code, return_address);
  if (!target || *target == shared::indirect_target) {
    return target ? target_unknown : impossible;
  }
  shared::StubCode stub;
  if (!memory.read_guess(*target, stub)) {
    return impossible;
  }
  if (shared::stub_slot(stub, *target)) {
    return target_unknown;
  }
  const LoadedFile* file = files.find(*target);
  if (file != nullptr && find_frame_rule(file->unwind_table, *target)) {
    return impossible;
  }
  return *target <= pc ? pc - *target : target_may_have_jumped;
}

}  // namespace

bool step_by_frame_pointer(Registers& registers, CheckedMemory& memory, FileFinder& files) {
  const Registers callee = registers;
  std::uint64_t least_doubt = impossible;
  const auto consider = [&](Address return_address, Address sp, Address fp) {
    const Address pc = without_signature(return_address);
    if (const std::uint64_t doubt = doubt_of(pc, callee.pc, memory, files); doubt < least_doubt) {
      least_doubt = doubt;
      registers = {pc, sp, fp, callee.base, nullptr};
    }
  };
  struct {
    Address fp;
    Address return_address;
  } record{};

  // An interrupted function may have no frame, or be halfway through making it.
  if (callee.interrupted != nullptr && has_link_register) {
    consider(first_return_address(*callee.interrupted), callee.sp, callee.fp);
  } else if (callee.interrupted != nullptr && memory.read_guess(callee.sp, record)) {
    consider(record.fp, callee.sp + sizeof(Address), callee.fp);
    if (record.fp == callee.fp) {
      consider(record.return_address, callee.sp + sizeof record, callee.fp);
    }
  }
  if (callee.fp >= callee.sp && callee.fp % sizeof(Address) == 0 && memory.read_guess(callee.fp, record)) {
    consider(record.return_address, has_link_register ? 0 : callee.fp + sizeof record, record.fp);
  }
  return least_doubt != impossible;
}

}  // namespace pprofkit::runtime
