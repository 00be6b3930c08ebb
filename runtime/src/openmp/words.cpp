#include "openmp/words.hpp"

asm(R"(
  .pushsection .text
  .globl call_with_words
  .hidden call_with_words
  .type call_with_words, %function
  .p2align 4
call_with_words:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  endbr64
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdi, %r11
  mov %rsi, %r10
  cmp $6, %rdx
  jbe 2f
  test $1, %dl
  jz 1f
  sub $8, %rsp
1:
  pushq -8(%r10, %rdx, 8)
  dec %rdx
  cmp $6, %rdx
  ja 1b
2:
  mov (%r10), %rdi
  mov 8(%r10), %rsi
  mov 16(%r10), %rdx
  mov 24(%r10), %rcx
  mov 32(%r10), %r8
  mov 40(%r10), %r9
  xor %eax, %eax
  call *%r11
  leave
  .cfi_def_cfa %rsp, 8
  ret
)"
#else
    R"(
  hint 34
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov x16, x0
  mov x9, x1
  subs x2, x2, 8
  b.ls 2f
  add x10, x2, 1
  and x10, x10, -2
  sub sp, sp, x10, lsl 3
  add x11, x9, 64
1:
  sub x2, x2, 1
  ldr x10, [x11, x2, lsl 3]
  str x10, [sp, x2, lsl 3]
  cbnz x2, 1b
2:
  ldp x0, x1, [x9]
  ldp x2, x3, [x9, 16]
  ldp x4, x5, [x9, 32]
  ldp x6, x7, [x9, 48]
  blr x16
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
  .size call_with_words, . - call_with_words
  .popsection
)");
