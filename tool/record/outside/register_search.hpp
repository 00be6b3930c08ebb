#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// The kernel tells neither a blocked thread's frame pointer nor its link register, so they are looked for.
namespace pprofkit::record {

inline constexpr std::uint64_t largest_frame = 256 << 10;

class RemoteMemory {
 public:
  virtual ~RemoteMemory() = default;

  virtual bool read(std::uint64_t address, void* value, std::size_t size) = 0;
  virtual bool is_in_module(std::uint64_t address) = 0;
  // 0 if no symbol covers the address.
  virtual std::uint64_t function_start(std::uint64_t address) = 0;
};

// For the function that is at `address` with this stack pointer.
std::optional<std::uint64_t> find_frame_pointer(RemoteMemory& memory, std::uint64_t address,
                                                std::uint64_t stack_pointer);

// On aarch64, where a function at `address` that has not saved its return address returns to. If its caller
// calls it in several places, this is the first of them.
std::optional<std::uint64_t> find_link_register(RemoteMemory& memory, std::uint64_t address,
                                                std::uint64_t stack_pointer);

}  // namespace pprofkit::record
