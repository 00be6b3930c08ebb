/* Stacks that are hard to walk, or to take a sample on. */

#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "subject.h"

#define NOINLINE __attribute__((noinline))

enum { untouched = 0x5a, neighbour_size = 1 << 15 };

BURNER(work)
BURNER(handler_work)

static int64_t worked;

static NOINLINE void work_and_allocate(void) {
  worked += work(200 * MS);
  keep(malloc(1000000));
}

static int finish(void) {
  say("work", worked);
  return 0;
}

static NOINLINE void descend(int depth) {
  if (depth == 0) {
    work_and_allocate();
    usleep(200000);
  } else {
    descend(depth - 1);
  }
  keep(&depth);
}

/* deep DEPTH */
static int deep(char** arguments) {
  descend(atoi(arguments[0]));
  return finish();
}

/* `memory` is a neighbour's, with a stack just above it. */
static void say_overwritten(const char* memory) {
  int overwritten = 0;
  for (int at = 0; at < neighbour_size; ++at) {
    overwritten += memory[at] != untouched;
  }
  say("overwritten", overwritten);
}

static void run_fiber(char* memory) {
  static ucontext_t home;
  static ucontext_t fiber;
  memset(memory, untouched, neighbour_size);
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = memory + neighbour_size, .ss_size = 2048};
  fiber.uc_link = &home;
  makecontext(&fiber, work_and_allocate, 0);
  swapcontext(&home, &fiber);
  say_overwritten(memory);
}

static int small_fibers(char** arguments) {
  (void)arguments;
  char within_own_stack[neighbour_size + 2048];
  run_fiber(within_own_stack);
  run_fiber(malloc(sizeof within_own_stack));
  return finish();
}

static void* fill_stack_and_work(void* unused) {
  pthread_attr_t attributes;
  void* lowest = NULL;
  size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &lowest, &size);
  keep(alloca((char*)&size - (char*)lowest - 2048));
  work_and_allocate();
  return unused;
}

static int full_thread(char** arguments) {
  (void)arguments;
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  return pthread_create(&thread, &attributes, fill_stack_and_work, NULL) || pthread_join(thread, NULL) ||
         finish();
}

void bare_outer(void);

static NOINLINE int without_cfi(char** arguments) {
  (void)arguments;
  struct Budget budget = budget_of(400 * MS);
  while (has_cpu_left(&budget)) {
    bare_outer();
  }
  worked = budget.used;
  return finish();
}

/* Both spin with any value in the frame pointer. The second has CFI that says that it is one. */
void wild_without_cfi(long turns, void* frame_pointer);
void wild_with_cfi(long turns, void* frame_pointer);
#if defined(__x86_64__)
#define WILD_START "push %rbp; push %rsi; mov %rsi, %rbp\n"
#define WILD_CFI ".cfi_def_cfa %rbp, 16\n"
#define WILD_REST "1: dec %rdi; jnz 1b; pop %rsi; pop %rbp; ret\n"
#else
#define WILD_START "stp x29, x30, [sp, -16]!; mov x29, x1; mov x30, x1\n"
#define WILD_CFI ".cfi_def_cfa x29, 16; .cfi_offset x30, -8\n"
#define WILD_REST "1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret\n"
#endif
#define WILD(name, body)                                                                                    \
  __asm__(".pushsection .text; .type " #name ", %function\n" #name ":\n" body ".size " #name ", . - " #name \
          "; .popsection")
WILD(wild_without_cfi, WILD_START WILD_REST);
WILD(wild_with_cfi, ".cfi_startproc\n" WILD_START WILD_CFI WILD_REST ".cfi_endproc\n");

static int wild_pointers(char** arguments) {
  (void)arguments;
  char* const forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void* loop[2] = {(void*)loop, (void*)loop};
  void* const pointers[] = {NULL,
                            forbidden,
                            forbidden - 12,
                            (void*)loop,
                            (void*)-8,
                            (void*)0x7ffffffff000,
                            (void*)0xdead00000000beef};
  struct Budget budget = budget_of(400 * MS);
  for (size_t round = 0; has_cpu_left(&budget); ++round) {
    wild_without_cfi(100000, pointers[round % 7]);
    wild_with_cfi(100000, pointers[round % 7]);
  }
  worked = budget.used;
  return finish();
}

static jmp_buf way_out;
static char* handler_frame;

static void work_and_jump(int number) {
  handler_frame = __builtin_frame_address(0);
  jmp_buf within;
  if (_setjmp(within) == 0) {
    _longjmp(within, 1);
  }
  handler_work(20 * MS);
  keep(malloc(1000));
  _longjmp(way_out, number);
}

static int is_reported(const stack_t* expected) {
  stack_t present;
  return sigaltstack(NULL, &present) == 0 && present.ss_sp == expected->ss_sp &&
         present.ss_size == expected->ss_size && present.ss_flags == expected->ss_flags;
}

/* alternate_stack ROOM: with so many bytes beyond a signal's frame; or with 0, too small for any. */
static int alternate_stack(char** arguments) {
  static char memory[neighbour_size + (1 << 17)];
  const size_t room = atoi(arguments[0]);
  const stack_t none = {.ss_flags = SS_DISABLE};
#if defined(__x86_64__)
  const size_t least_accepted = 2048;
#else
  const size_t least_accepted = 5120;
#endif
  const stack_t own = {.ss_sp = memory + neighbour_size,
                       .ss_size = room != 0 ? sysconf(_SC_MINSIGSTKSZ) + room : least_accepted};
  const struct sigaction action = {.sa_handler = work_and_jump, .sa_flags = SA_ONSTACK};
  memset(memory, untouched, neighbour_size);
  say("reported", is_reported(&none));
  say("reported", sigaltstack(&own, NULL) == 0 && is_reported(&own));
  if (room != 0 && sigaction(SIGUSR1, &action, NULL) == 0 && _setjmp(way_out) == 0) {
    raise(SIGUSR1);
  }
  say("handled_there", (size_t)(handler_frame - (char*)own.ss_sp) < own.ss_size);
  work_and_allocate();
  say_overwritten(memory);
  say("reported", sigaltstack(&none, NULL) == 0 && is_reported(&none));
  run_fiber(memory);
  return finish();
}

int main(int count, char** arguments) {
  static const struct Scenario scenarios[] = {{"deep", deep},
                                              {"small_fibers", small_fibers},
                                              {"full_thread", full_thread},
                                              {"without_cfi", without_cfi},
                                              {"wild_pointers", wild_pointers},
                                              {"alternate_stack", alternate_stack}};
  (void)count;
  return RUN_SCENARIO(scenarios, arguments);
}
