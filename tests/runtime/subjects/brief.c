/* Programs that are over in a moment. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "subject.h"

BURNER(light)
BURNER(heavy)

__attribute__((noinline)) int64_t in_kernel(int64_t ns) {
  static char bytes[32768];
  struct Budget budget = budget_of(ns);
  while (has_cpu_left(&budget)) {
    /* Newer C libraries do this without the kernel. */
    keep(bytes + syscall(SYS_getrandom, bytes, sizeof bytes, 0));
  }
  return budget.used;
}

/* turns MILLISECONDS KERNEL: two functions, and a third that makes system calls if KERNEL is 1. */
static int turns(char** arguments) {
  const int64_t end = thread_cpu() + atoll(arguments[0]) * MS;
  int64_t used[3] = {0, 0, 0};
  srandom(getpid());
  while (thread_cpu() < end) {
    used[0] += light(random() % (2 * MS));
    used[1] += heavy(random() % (6 * MS));
    used[2] += atoi(arguments[1]) ? in_kernel(random() % (4 * MS)) : 0;
  }
  say("light", used[0]);
  say("heavy", used[1]);
  say("in_kernel", used[2]);
  say("cpu", process_cpu());
  return 0;
}

static int waits(char** arguments) {
  (void)arguments;
  int64_t interrupted = 0;
  for (int turn = 0; turn < 300; ++turn) {
    light(MS / 4);
    interrupted += poll(NULL, 0, 1) < 0 && errno == EINTR;
  }
  say("interrupted", interrupted);
  say("first_descriptor", open("/dev/null", O_RDONLY));
  return 0;
}

static volatile sig_atomic_t handled;

static void count_signal(int number) {
  (void)number;
  handled = handled + 1;
}

static int takes_signal(char** arguments) {
  (void)arguments;
  say("light", light(20 * MS));
  signal(SIGURG, count_signal);
  say("heavy", heavy(200 * MS));
  say("handled", handled);
  return 0;
}

#define ALLOCATOR(name, count, size)          \
  __attribute__((noinline)) void name(void) { \
    for (int at = 0; at < (count); ++at) {    \
      void* block = malloc(size);             \
      keep(block);                            \
      free(block);                            \
    }                                         \
    say(#name, (int64_t)(count) * (size));    \
  }

ALLOCATOR(early, 2000, 100)
ALLOCATOR(bulk, 100000, 1000)
ALLOCATOR(late, 40, 50000)

static int allocations(char** arguments) {
  early();
  bulk();
  late();
  return arguments[0] ? system(arguments[0]) : 0;
}

int main(int argc, char** argv) {
  (void)argc;
  static const struct Scenario scenarios[] = {
      {"turns", turns}, {"waits", waits}, {"takes_signal", takes_signal}, {"allocations", allocations}};
  return RUN_SCENARIO(scenarios, argv);
}
