/* A plugin with every shape of frame that compilers make, over the C library's own optimised code. Builds
 * with another FRAME_SIZE have the same code at the same addresses, and other rules for it. */

#include <alloca.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>

#include "subject.h"

#define NOINLINE __attribute__((noinline))

static int compare_as_text(const void* left, const void* right) {
  char texts[2][32];
  snprintf(texts[0], sizeof texts[0], "%g", *(const double*)left);
  snprintf(texts[1], sizeof texts[1], "%g", *(const double*)right);
  return strcmp(texts[0], texts[1]);
}

static NOINLINE long use_library(long seed) {
  double numbers[6];
  for (int index = 0; index < 6; ++index) {
    numbers[index] = (double)(seed * (index + 3) % 17) / 7;
  }
  qsort(numbers, 6, sizeof numbers[0], compare_as_text);
  regex_t pattern;
  regcomp(&pattern, "(a|b)+c", REG_EXTENDED);
  const int result = regexec(&pattern, "ababc", 0, NULL, 0);
  regfree(&pattern);
  return result + (long)numbers[0];
}

static long descend(long depth, long seed);

static NOINLINE long with_fixed_frame(long depth, long seed) {
  char frame[FRAME_SIZE];
  keep(frame);
  return descend(depth, seed) + 1;
}

static NOINLINE long with_large_frame(long depth, long seed) {
  char frame[40000];
  keep(frame);
  return descend(depth, seed) + 1;
}

/* gcc finds such a frame by an expression. */
static NOINLINE long with_realigned_frame(long depth, long seed) {
  _Alignas(128) char frame[128];
  keep(frame);
  keep(alloca(seed % 200 + 1));
  return descend(depth, seed) + 1;
}

static NOINLINE long with_many_registers(long depth, long seed) {
  if (seed % 3 == 0) {
    return descend(depth, seed);
  }
  const long first = descend(0, seed + 1);
  const long second = descend(0, seed + 2);
  const long third = descend(0, seed + 3);
  return descend(depth, seed) * first + second * third + depth * seed;
}

static long descend(long depth, long seed) {
  static long (*const shapes[])(long, long) = {with_fixed_frame, with_large_frame, with_realigned_frame,
                                               with_many_registers};
  return depth == 0 ? seed : shapes[seed % 4](depth - 1, (seed * 1103515245 + 12345) >> 8 & 0xffffff) ^ depth;
}

static NOINLINE void work(long seed) {
  char frame[FRAME_SIZE];
  keep(frame);
  for (long round = 0; round < 200; ++round) {
    descend(20, seed + round);
  }
  use_library(seed);
  keep(frame);
}

static void work_in_handler(int number) {
  work(number);
}

void run_frames(long seed) {
  signal(SIGUSR1, work_in_handler);
  for (long round = 0; round < 10; ++round) {
    work(seed + round);
    raise(SIGUSR1);
  }
}
