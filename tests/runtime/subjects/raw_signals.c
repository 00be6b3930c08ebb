/* Takes signals away with the processor's own instruction for system calls, which no hook can see. */

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include "subject.h"

BURNER(open_work)
BURNER(hidden_work)

static void call_kernel(long call, long first, const void* wanted) {
#if defined(__x86_64__)
  register long size __asm__("r10") = 8;
  __asm__ volatile("syscall"
                   : "+a"(call)
                   : "D"(first), "S"(wanted), "d"(0L), "r"(size)
                   : "rcx", "r11", "memory");
#else
  register long x8 __asm__("x8") = call;
  register long x0 __asm__("x0") = first;
  register const void* x1 __asm__("x1") = wanted;
  register long x2 __asm__("x2") = 0;
  register long x3 __asm__("x3") = 8;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
#endif
}

__attribute__((noinline)) void set_mask(uint64_t mask) {
  call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &mask);
}

static int block_in_stretches(int count) {
  for (int stretch = 0; stretch < count; ++stretch) {
    set_mask(UINT64_MAX);
    say("hidden", hidden_work(300 * MS / count));
    set_mask(0);
  }
  return 0;
}

static int blocks_once(char** arguments) {
  (void)arguments;
  return block_in_stretches(1);
}

static int blocks_often(char** arguments) {
  (void)arguments;
  return block_in_stretches(100);
}

static void* block_for_good(void* unused) {
  open_work(20 * MS);
  set_mask(UINT64_MAX);
  say("hidden", hidden_work(300 * MS));
  return unused;
}

static int blocks_in_thread(char** arguments) {
  pthread_t thread;
  (void)arguments;
  return pthread_create(&thread, NULL, block_for_good, NULL) || pthread_join(thread, NULL);
}

static int resets(char** arguments) {
  const uint64_t default_action[4] = {0};
  (void)arguments;
  for (int number = 1; number < NSIG; ++number) {
    call_kernel(SYS_rt_sigaction, number, default_action);
  }
  say("hidden", hidden_work(300 * MS));
  return 0;
}

int main(int count, char** arguments) {
  static const struct Scenario scenarios[] = {{"blocks_once", blocks_once},
                                              {"blocks_often", blocks_often},
                                              {"blocks_in_thread", blocks_in_thread},
                                              {"resets", resets}};
  (void)count;
  say("open", open_work(200 * MS));
  return RUN_SCENARIO(scenarios, arguments);
}
