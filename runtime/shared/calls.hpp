#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>

// Recognises calls in machine code, to tell a return address from any other word on a stack.
namespace pprofkit::shared {

inline constexpr std::uint64_t indirect_target = 0;

#if defined(__x86_64__)

using CodeBefore = std::array<std::uint8_t, 7>;
using StubCode = std::array<std::uint8_t, 12>;

inline std::int32_t distance_at(const std::uint8_t* code) {
  std::int32_t distance = 0;
  std::memcpy(&distance, code, sizeof distance);
  return distance;
}

// What the instruction that ends at an address calls, or nothing if it is no call.
inline std::optional<std::uint64_t> call_target(const CodeBefore& code, std::uint64_t address) {
  constexpr std::uint8_t direct_call = 0xe8;
  if (code[2] == direct_call) {
    return address + distance_at(&code[3]);
  }
  for (const std::size_t size : {2, 3, 4, 6, 7}) {
    const std::size_t at = code.size() - size;
    if (code[at] == 0xff && (code[at + 1] & 0x38) == 0x10) {
      return indirect_target;
    }
  }
  return std::nullopt;
}

// A PLT stub is a jump through a table, with or without endbr64 and a prefix before it. This is the address
// of its place in the table.
inline std::optional<std::uint64_t> stub_slot(const StubCode& code, std::uint64_t address) {
  for (const std::size_t at : {0, 1, 4, 5}) {
    if (code[at] == 0xff && code[at + 1] == 0x25) {
      return address + at + 6 + distance_at(&code[at + 2]);
    }
  }
  return std::nullopt;
}

#else

using CodeBefore = std::array<std::uint32_t, 1>;
using StubCode = std::array<std::uint32_t, 3>;

inline std::optional<std::uint64_t> call_target(const CodeBefore& code, std::uint64_t address) {
  const bool is_bl = code[0] >> 26 == 0x25;
  if (is_bl) {
    return address - 4 + (static_cast<std::int32_t>(code[0] << 6) >> 4);
  }
  const bool is_blr = (code[0] & 0xfefff000) == 0xd63f0000;  // With or without authentication.
  return is_blr ? std::optional(indirect_target) : std::nullopt;
}

// A PLT stub starts with "adrp x16, page; ldr x17, [x16, offset]", with or without "bti c" before it.
inline std::optional<std::uint64_t> stub_slot(const StubCode& code, std::uint64_t address) {
  const std::size_t at = code[0] == 0xd503245f ? 1 : 0;
  if ((code[at] & 0x9f00001f) != 0x90000010 || (code[at + 1] & 0xffc003ff) != 0xf9400211) {
    return std::nullopt;
  }
  const std::int64_t pages =
      (static_cast<std::int32_t>(code[at] << 8) >> 13) * 4 + static_cast<int>(code[at] >> 29 & 3);
  return (address + 4 * at) / 4096 * 4096 + pages * 4096 + std::uint64_t{code[at + 1] >> 10 & 0xfff} * 8;
}

#endif

}  // namespace pprofkit::shared
