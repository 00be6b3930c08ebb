// Two functions that a stripped build has no names for, one of which allocates three times as much.
#include <stdlib.h>

static void* volatile kept;

__attribute__((noinline)) static void small_part(void) {
  kept = malloc(100000);
}

__attribute__((noinline)) static void large_part(void) {
  kept = malloc(300000);
}

void library_work(void) {
  small_part();
  large_part();
  kept = NULL;
}
