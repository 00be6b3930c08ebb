#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>

#include "record/outside/wait_reason.hpp"

// A ptrace stop ends a system call as a signal would. The kernel makes most calls again by itself; this is
// about the others.
namespace pprofkit::record {

enum class Damage : std::uint8_t {
  none,
  failed,     // With EINTR, before it did anything. It can be made again.
  read_less,  // From a source without end, such as /dev/zero. It can be made again.
  lasting,    // As when it has written a part of its data to a pipe. Nothing can be done.
};

// To a call that has ended with this result, in a thread that is stopped.
Damage damage_to(pid_t tid, const BlockedCall& call, std::int64_t result);

struct EndedCall {
  BlockedCall call;
  Damage damage = Damage::none;
};

// Has the kernel make the call of a stopped thread again, if the stop has ended it and that is safe.
EndedCall repair_call(pid_t tid, const user_regs_struct& registers);

// Whether a stop could make this call return with only a part of its data moved.
bool can_be_cut_short(pid_t tid, const BlockedCall& call);

// The bytes that it was asked to move.
std::uint64_t size_of_transfer(pid_t tid, const BlockedCall& call);

}  // namespace pprofkit::record
