#pragma once

#include <cstring>

#include "unwind/machine.hpp"

// Reads the call frame information (CFI) in a loaded file's .eh_frame, for the few registers that a walk
// follows. Its terms are those of DWARF 5, section 6.4. The CFA is the caller's stack pointer.
//
// libgcc cannot do this for us. It gives out no rule that has an expression, as PLT stubs, realigned frames
// and OpenSSL's assembly do; and its own walk reads the stack unchecked, and aborts at what it does not know.
namespace pprofkit::runtime {

// Where the caller's value of a register is.
struct SavedRegister {
  enum class How : std::uint8_t {
    unchanged,
    undefined,
    at_offset,
    is_offset,
    in_register,
    at_expression,
    is_expression
  };

  How how;
  std::int64_t operand;  // An offset from the CFA, a register, or the address of an expression.
};

struct FrameRule {
  std::uint64_t cfa_register;
  std::int64_t cfa_offset;
  const std::uint8_t* cfa_expression;  // Unless null, it counts instead of those two.
  SavedRegister pc;
  SavedRegister sp;
  SavedRegister fp;
  SavedRegister base;
  bool is_signal_frame;
};

// `table` is the file's .eh_frame_hdr, or null. Nothing if no CFI that we can read covers the address.
std::optional<FrameRule> find_frame_rule(const void* table, Address address);

struct DwarfCursor {
  const std::uint8_t* at;

  template <class Number>
  Number fixed() {
    Number number;
    std::memcpy(&number, at, sizeof number);
    at += sizeof number;
    return number;
  }

  std::int64_t leb128(bool is_signed = false) {
    std::uint64_t number = 0;
    unsigned shift = 0;
    do {
      number |= std::uint64_t{*at & 0x7fU} << shift;
      shift += 7;
    } while ((*at++ & 0x80) != 0 && shift < 64);
    const bool negative = is_signed && shift < 64 && (at[-1] & 0x40) != 0;
    return static_cast<std::int64_t>(negative ? number | ~std::uint64_t{0} << shift : number);
  }
  std::int64_t signed_leb128() { return leb128(true); }

  // Passes over bytes that follow their count, and returns where the count is.
  const std::uint8_t* block() {
    const std::uint8_t* start = at;
    const std::int64_t size = leb128();
    at += size;
    return start;
  }
};

}  // namespace pprofkit::runtime
