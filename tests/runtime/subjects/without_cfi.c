/* Compiled with frame pointers and no unwind tables. */

#include <stdlib.h>

#include "subject.h"

__attribute__((noinline)) void bare_leaf(long turns) {
  for (; turns > 0; --turns) {
    __asm__ volatile("");
  }
}

__attribute__((noinline)) void bare_inner(void) {
  char frame[200];
  keep(frame);
  bare_leaf(200000);
  for (volatile int step = 0; step < 50000;) {
    step = step + 1;
  }
  void* block = malloc(1000);
  keep(block);
  free(block);
}

void bare_outer(void) {
  char frame[100];
  keep(frame);
  bare_inner();
}
