/* Two threads that use CPU and memory in known amounts, for both engines to measure. */

#include <pthread.h>
#include <stdlib.h>

#include "subject.h"

BURNER(light)
BURNER(heavy)

__attribute__((noinline)) void allocate(void) {
  for (int count = 0; count < 100; ++count) {
    void* block = malloc(10000);
    keep(block);
    if (count >= 30) {
      free(block);
    }
  }
}

static void* help(void* unused) {
  say("heavy", heavy(600 * MS));
  allocate();
  return unused;
}

int main(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, help, NULL) != 0 || pthread_join(thread, NULL) != 0) {
    return 1;
  }
  say("light", light(200 * MS));
  allocate();
  return 0;
}
