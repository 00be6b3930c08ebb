#pragma once

#include <sys/syscall.h>
#include <ucontext.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>

// What a walk must know of the processor. Registers have their DWARF numbers.
namespace pprofkit::runtime {

using Address = std::uintptr_t;

// The registers that are followed from frame to frame. An interrupted frame has all the others too.
struct Registers {
  Address pc;
  Address sp;
  Address fp;
  Address base;
  const ucontext_t* interrupted;
};

#if defined(__x86_64__)

inline constexpr unsigned sp_register = 7;
inline constexpr unsigned fp_register = 6;
inline constexpr unsigned base_register = 3;  // The loader's lazy binding finds its frame by rbx.
inline constexpr unsigned return_register = 16;
inline constexpr bool has_link_register = false;

// A signal handler returns to this code, with the context this far above the stack pointer.
inline constexpr std::uint8_t signal_return_code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
inline constexpr std::size_t signal_return_first_size = 7;
inline constexpr std::size_t signal_context_offset = 0;

inline std::optional<Address> register_in(const ucontext_t& context, std::uint64_t number) {
  static constexpr std::uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                            REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return number < sizeof places ? std::optional<Address>(context.uc_mcontext.gregs[places[number]])
                                : std::nullopt;
}

inline Registers registers_in(const ucontext_t& context) {
  const auto* all = reinterpret_cast<const Address*>(context.uc_mcontext.gregs);
  return {all[REG_RIP], all[REG_RSP], all[REG_RBP], all[REG_RBX], &context};
}

inline __attribute__((always_inline)) void read_own_registers(Registers& registers) {
  asm volatile("mov %%rsp, 8(%0); mov %%rbp, 16(%0); mov %%rbx, 24(%0); lea 0(%%rip), %%rax; mov %%rax, (%0)"
               :
               : "r"(&registers)
               : "rax", "memory");
}

// Where a function returns to, as it is about to start.
inline Address first_return_address(const ucontext_t& context) {
  return *reinterpret_cast<const Address*>(context.uc_mcontext.gregs[REG_RSP]);
}

// The call's number is gone. But a system call leaves its return address in rcx, and these are its arguments.
inline bool has_just_set_signal_mask(const ucontext_t& context) {
  const greg_t* all = context.uc_mcontext.gregs;
  const auto how = static_cast<int>(all[REG_RDI]);
  return all[REG_RCX] == all[REG_RIP] && all[REG_RAX] == 0 && (how == SIG_UNBLOCK || how == SIG_SETMASK) &&
         static_cast<int>(all[REG_R10]) == sizeof(std::uint64_t);
}

inline Address without_signature(Address return_address) {
  return return_address;
}

#else

inline constexpr unsigned sp_register = 31;
inline constexpr unsigned fp_register = 29;
inline constexpr unsigned base_register = 255;  // None.
inline constexpr unsigned return_register = 30;
inline constexpr bool has_link_register = true;

inline constexpr std::uint8_t signal_return_code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4};
inline constexpr std::size_t signal_return_first_size = 4;
inline constexpr std::size_t signal_context_offset = sizeof(siginfo_t);

inline std::optional<Address> register_in(const ucontext_t& context, std::uint64_t number) {
  return number < sp_register ? std::optional<Address>(context.uc_mcontext.regs[number]) : std::nullopt;
}

inline Registers registers_in(const ucontext_t& context) {
  return {context.uc_mcontext.pc, context.uc_mcontext.sp, context.uc_mcontext.regs[fp_register], 0, &context};
}

// Naming x30 makes the compiler save the return address first.
inline __attribute__((always_inline)) void read_own_registers(Registers& registers) {
  asm volatile("mov x30, sp; stp x30, x29, [%0, 8]; adr x30, .; str x30, [%0]"
               :
               : "r"(&registers)
               : "x30", "memory");
}

inline Address first_return_address(const ucontext_t& context) {
  return context.uc_mcontext.regs[return_register];
}

// Within a page, the instruction before one that runs can be read.
inline bool has_just_set_signal_mask(const ucontext_t& context) {
  constexpr std::uint32_t system_call = 0xd4000001;
  const Address pc = context.uc_mcontext.pc;
  return context.uc_mcontext.regs[8] == SYS_rt_sigprocmask && pc % 4096 != 0 &&
         reinterpret_cast<const std::uint32_t*>(pc)[-1] == system_call;
}

// Pointer authentication uses the bits above an address.
inline Address without_signature(Address return_address) {
  return return_address & ((Address{1} << 48) - 1);
}

#endif

}  // namespace pprofkit::runtime
