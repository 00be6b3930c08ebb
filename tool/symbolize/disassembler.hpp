#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::symbolize {

struct Instruction {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string text;                     // "(bad)" for bytes that are no instruction.
  std::optional<std::uint64_t> target;  // Of a direct jump or call.
  std::optional<std::uint64_t> memory;  // The fixed address that it refers to.
};

// Decodes x86-64, in AT&T's syntax, or aarch64. `machine` is as in an ELF header; any other throws Error.
std::vector<Instruction> disassemble(unsigned machine, std::string_view code, std::uint64_t address);

// The place from which the linker's stub at the start of the code takes the address to jump to.
std::optional<std::uint64_t> slot_of_stub(unsigned machine, std::string_view code, std::uint64_t address);

}  // namespace pprofkit::symbolize
