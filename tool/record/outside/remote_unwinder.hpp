#pragma once

#include <sys/types.h>

#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "record/outside/code_map.hpp"

namespace pprofkit::record {

struct RemoteStack {
  std::vector<shared::Frame> frames;
  std::vector<std::string_view> innermost_functions;  // Valid until the next unwind.
};

// A thread at one moment.
struct StackCopy {
  // In DWARF's order, and then the program counter.
#if defined(__x86_64__)
  using Registers = std::array<std::uint64_t, 17>;
#else
  using Registers = std::array<std::uint64_t, 33>;
#endif

  Registers registers{};
  std::span<const std::byte> stack;  // From the stack pointer up.
};

// Walks the stacks of one process's threads, with elfutils' libdw.
class RemoteUnwinder {
 public:
  explicit RemoteUnwinder(CodeMap code);
  RemoteUnwinder(const RemoteUnwinder&) = delete;
  RemoteUnwinder& operator=(const RemoteUnwinder&) = delete;
  ~RemoteUnwinder();

  CodeMap& code();

  // Of a blocked thread, from its memory.
  RemoteStack unwind(pid_t tid, std::uint64_t stack_pointer, std::uint64_t program_counter);

  // By the code map as it is. There are no frames if the program counter is not in it.
  std::vector<shared::Frame> unwind(const StackCopy& copy);
  // For a copy that has just been made of this thread. The code map is brought up to date if need be.
  std::vector<shared::Frame> unwind(pid_t tid, const StackCopy& copy);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace pprofkit::record
