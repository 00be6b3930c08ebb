#include "unwind/side_stack.hpp"

#include <sys/auxv.h>

#include "core/kernel_signals.hpp"
#include "unwind/walk.hpp"

namespace pprofkit::runtime {
namespace {

int exchange_alternate_stack(const stack_t* wanted, stack_t* earlier) {
  return static_cast<int>(next_syscall.get()(SYS_sigaltstack, reinterpret_cast<long>(wanted),
                                             reinterpret_cast<long>(earlier), 0, 0, 0, 0));
}

bool is_side_stack(const Thread& thread, const stack_t& stack) {
  return reinterpret_cast<Address>(stack.ss_sp) == side_stack_of(thread).start;
}

void install_side_stack(const Thread& thread) {
  const stack_t ours{.ss_sp = reinterpret_cast<void*>(side_stack_of(thread).start),
                     .ss_size = side_stack_size};
  exchange_alternate_stack(&ours, nullptr);
}

// The kernel accepts a stack that is too small for a signal, and kills the program when one comes.
bool can_take_a_sample(const stack_t& stack) {
  constexpr std::size_t handler_size = 256;
  // The kernel's figure includes these, but it checks the stacks itself before it lets a program use them.
  constexpr std::size_t amx_registers_size = 8192;
  std::size_t frame_size = getauxval(AT_MINSIGSTKSZ);
  frame_size -= !has_link_register && frame_size > amx_registers_size ? amx_registers_size : 0;
  constexpr std::size_t frame_size_if_not_told = 3584;
  return stack.ss_size >= (frame_size != 0 ? frame_size : frame_size_if_not_told) + handler_size;
}

// After the program has set its alternate stack, or may have.
void follow_program(Thread& thread) {
  const KeepErrno keep_errno;
  stack_t present{};
  exchange_alternate_stack(nullptr, &present);
  stacks_of(thread).alternate = present;
  if (!can_take_a_sample(present)) {
    install_side_stack(thread);
  }
}

}  // namespace

void note_stack_size(Thread& thread, const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &stacks_of(thread).own.size);
}

void open_side_stack(Thread& thread) {
  // The kernel maps nothing else this near to the first thread's stack.
  constexpr std::size_t first_stack_gap = 128 << 20;
  // Any other stack ends with the thread's descriptor, which is smaller than this.
  constexpr std::size_t descriptor_size = 8192;
  AddressRange& own = stacks_of(thread).own;
  const AddressRange first{reinterpret_cast<Address>(__libc_stack_end) - first_stack_gap, first_stack_gap};
  if (own.size > descriptor_size) {
    own = {pthread_self() - own.size + descriptor_size, own.size - descriptor_size};
  } else if (first.contains(reinterpret_cast<Address>(__builtin_frame_address(0)))) {
    own = first;
  }
  follow_program(thread);
}

void close_side_stack(Thread& thread) {
  stack_t present{};
  if (exchange_alternate_stack(nullptr, &present) == 0 && is_side_stack(thread, present)) {
    present.ss_flags = SS_DISABLE;
    exchange_alternate_stack(&present, nullptr);
  }
}

std::optional<std::size_t> room_on_alternate_stack(Thread& thread, const void* address) {
  const stack_t& programs = stacks_of(thread).alternate;
  for (const AddressRange stack :
       {side_stack_of(thread), {reinterpret_cast<Address>(programs.ss_sp), programs.ss_size}}) {
    if (stack.contains(reinterpret_cast<Address>(address))) {
      return reinterpret_cast<Address>(address) - stack.start;
    }
  }
  return std::nullopt;
}

PPROFKIT_EXPORT int sigaltstack(const stack_t* wanted, stack_t* earlier) noexcept {
  Thread* thread = local.thread;
  if (exchange_alternate_stack(wanted, earlier) != 0) {
    return -1;
  }
  if (thread != nullptr && earlier != nullptr && is_side_stack(*thread, *earlier)) {
    *earlier = stacks_of(*thread).alternate;
  }
  // The child of a vfork has a stack of its own, and its parent's Thread.
  if (thread != nullptr && wanted != nullptr && thread->tid == gettid()) {
    follow_program(*thread);
  }
  return 0;
}

}  // namespace pprofkit::runtime

// With a top of 0, it stays on the caller's stack.
asm(R"(
  .pushsection .text
  .globl pprofkit_call_on_stack
  .hidden pprofkit_call_on_stack
  .type pprofkit_call_on_stack, %function
  .p2align 4
pprofkit_call_on_stack:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  test %rdx, %rdx
  cmovnz %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
)"
#else
    R"(
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  cbz x2, 1f
  mov sp, x2
1:
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
)"
#endif
    R"(
  .cfi_endproc
  .size pprofkit_call_on_stack, . - pprofkit_call_on_stack
  .popsection
)");
