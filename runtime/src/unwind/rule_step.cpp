#include <dwarf.h>

#include <iterator>

#include "unwind/steps.hpp"

namespace pprofkit::runtime {
namespace {

using How = SavedRegister::How;
using Value = std::optional<Address>;

Value value_of(const Registers& registers, std::uint64_t number) {
  if (number == sp_register || number == fp_register) {
    return number == sp_register ? registers.sp : registers.fp;
  }
  if (number == base_register) {
    return registers.base;
  }
  return registers.interrupted != nullptr ? register_in(*registers.interrupted, number) : std::nullopt;
}

Value plus(Value value, std::int64_t offset) {
  return value ? Value(*value + offset) : std::nullopt;
}

Value word_at(CheckedMemory& memory, Value address) {
  Address word = 0;
  return address && memory.read_word(*address, word) ? Value(word) : std::nullopt;
}

Value combine(std::uint8_t code, Address left, Address right) {
  switch (code) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_shl:
      return left << right % 64;
    case DW_OP_ge:
      return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

// It has the operations that compilers, linkers, glibc and OpenSSL use in CFI.
Value evaluate(const std::uint8_t* expression, Value first, const Registers& registers,
               CheckedMemory& memory) {
  DwarfCursor cursor{expression};
  const std::int64_t size = cursor.leb128();
  const std::uint8_t* const end = cursor.at + size;
  Value stack[8] = {first};
  std::size_t depth = 1;
  const auto pop = [&] { return depth != 0 ? stack[--depth] : std::nullopt; };
  while (cursor.at < end) {
    const auto code = cursor.fixed<std::uint8_t>();
    Value result;
    if (code == DW_OP_drop) {
      pop();
      continue;
    }
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
      result = code - DW_OP_lit0;
    } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
      result = plus(value_of(registers, code - DW_OP_breg0), cursor.signed_leb128());
    } else if (code == DW_OP_const4s) {
      result = cursor.fixed<std::int32_t>();
    } else if (code == DW_OP_plus_uconst) {
      result = plus(pop(), cursor.leb128());
    } else if (code == DW_OP_deref) {
      result = word_at(memory, pop());
    } else if (const Value right = pop(), left = pop(); left && right) {
      result = combine(code, *left, *right);
    }
    if (!result || depth == std::size(stack)) {
      return std::nullopt;
    }
    stack[depth++] = result;
  }
  return pop();
}

Value find_cfa(const Registers& registers, const FrameRule& rule, CheckedMemory& memory) {
  if (rule.cfa_expression != nullptr) {
    return evaluate(rule.cfa_expression, std::nullopt, registers, memory);
  }
  if (rule.cfa_register == sp_register && registers.sp == 0) {
    // A function that keeps a frame pointer points it at the place where it saved its caller's.
    return rule.fp.how == How::at_offset ? Value(registers.fp - rule.fp.operand) : std::nullopt;
  }
  return plus(value_of(registers, rule.cfa_register), rule.cfa_offset);
}

}  // namespace

bool step_by_rule(Registers& registers, const FrameRule& rule, CheckedMemory& memory) {
  const Value cfa = find_cfa(registers, rule, memory);
  if (!cfa) {
    return false;
  }
  const auto restore = [&](SavedRegister saved, Value unchanged) -> Value {
    const auto* expression = reinterpret_cast<const std::uint8_t*>(saved.operand);
    switch (saved.how) {
      case How::at_offset:
        return word_at(memory, plus(cfa, saved.operand));
      case How::is_offset:
        return plus(cfa, saved.operand);
      case How::in_register:
        return value_of(registers, saved.operand);
      case How::at_expression:
        return word_at(memory, evaluate(expression, cfa, registers, memory));
      case How::is_expression:
        return evaluate(expression, cfa, registers, memory);
      default:
        return unchanged;
    }
  };
  const Value pc = restore(rule.pc, has_link_register ? value_of(registers, return_register) : std::nullopt);
  const Value sp = restore(rule.sp, cfa);
  if (!pc || !sp) {
    return false;
  }
  // The caller may not need the other two.
  registers = {without_signature(*pc), *sp, restore(rule.fp, registers.fp).value_or(0),
               restore(rule.base, registers.base).value_or(0), nullptr};
  return true;
}

bool step_over_signal(Registers& registers, CheckedMemory& memory) {
  const auto is_return_code = [&](Address address) {
    std::uint8_t code[sizeof signal_return_code];
    return memory.read_guess(address, code) && std::memcmp(code, signal_return_code, sizeof code) == 0;
  };
  const Address context = registers.sp + signal_context_offset;
  constexpr std::size_t size_with_registers = offsetof(ucontext_t, uc_mcontext) + 35 * sizeof(Address);
  if (!(is_return_code(registers.pc) ||
        (registers.interrupted != nullptr && is_return_code(registers.pc - signal_return_first_size))) ||
      !memory.is_readable(context, size_with_registers)) {
    return false;
  }
  registers = registers_in(*reinterpret_cast<const ucontext_t*>(context));
  memory.trust_above(registers.sp);
  return true;
}

}  // namespace pprofkit::runtime
