/* Computes, sleeps, holds memory for a while, and leaks some. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rounds.h"

enum { table_size = 8 << 20, name_size = 1 << 20 };

static char* volatile table;
static char* volatile name;

__attribute__((noinline)) void parse(void) {
  volatile long sum = 0;
  for (long step = 0; step < ROUNDS * 10000000L; ++step) {
    sum = sum + step;
  }
}

__attribute__((noinline)) void load_table(void) {
  table = malloc(table_size);
  memset(table, 1, table_size);
}

__attribute__((noinline)) void copy_name(void) {
  name = calloc(name_size, 1);
  name = NULL;
}

int main(void) {
  load_table();
  copy_name();
  parse();
  usleep(300000);
  free(table);
  return 0;
}
