#include "core/kernel_signals.hpp"

#include <sys/syscall.h>

#if defined(__x86_64__)
// Where a handler returns to. Unwinders know a signal frame by these very bytes, or by this name, if the
// byte before them has no unwind table.
extern "C" __attribute__((visibility("hidden"))) void pprofkit_restore_rt() asm("__restore_rt");
asm(R"(
  .pushsection .text
  .p2align 4
  nop
  .type __restore_rt, %function
__restore_rt:
  movq $15, %rax
  syscall
  .size __restore_rt, . - __restore_rt
  .popsection
)");
#endif

namespace pprofkit::runtime {

PPROFKIT_NEXT Next<long(long, long, long, long, long, long, long)> next_syscall{"syscall"};

namespace {

void call_kernel(long call, long first, const void* wanted, void* earlier) {
  next_syscall.get()(call, first, reinterpret_cast<long>(wanted), reinterpret_cast<long>(earlier),
                     sizeof(SignalMask), 0, 0);
}

}  // namespace

KernelAction exclusive_action(SignalHandler* handler, unsigned long flags) {
#if defined(__x86_64__)
  constexpr unsigned long has_restorer = 0x04000000;
  return {handler, flags | has_restorer, pprofkit_restore_rt, ~SignalMask{0}};
#else
  return {handler, flags, nullptr, ~SignalMask{0}};
#endif
}

KernelAction exchange_action(int number, const KernelAction* action) {
  KernelAction earlier{};
  call_kernel(SYS_rt_sigaction, number, action, &earlier);
  return earlier;
}

SignalMask own_signal_mask() {
  SignalMask mask = 0;
  call_kernel(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask);
  return mask;
}

void set_own_signal_mask(SignalMask mask) {
  call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr);
}

SignalsBlocked::SignalsBlocked() {
  const SignalMask all = ~SignalMask{0};
  call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, &earlier_);
}

}  // namespace pprofkit::runtime
