#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::record {

// A line of /proc/PID/task/TID/syscall.
struct BlockedCall {
  long number = -1;  // -1 outside a system call, as in a page fault.
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t stack_pointer = 0;
  std::uint64_t program_counter = 0;
};

BlockedCall parse_blocked_call(const std::string& line);

// lock, condition, io, sleep or other. The names of the innermost functions tell the uses of a futex apart.
std::string_view wait_reason(const BlockedCall& call, const std::vector<std::string_view>& functions);

}  // namespace pprofkit::record
