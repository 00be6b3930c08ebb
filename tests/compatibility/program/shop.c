/* Gives a recording one of everything. The stored files name its lines, so they must not move. */
#include <pprofkit/pprofkit.h>
#include <stdlib.h>
#include <unistd.h>

static void* volatile kept;

__attribute__((noinline)) void price(int items) {
  for (volatile int step = 0; step < items * 10000000; ++step) {
  }
  kept = malloc((size_t)items * 1000000);
}

__attribute__((noinline)) void checkout(const char* tenant, int items) {
  pprofkit_counter("items", items);
  pprofkit_log(tenant);
  pprofkit_set_state("till", "busy");
  price(items);
  pprofkit_set_state("till", "idle");
  usleep(60000);
}

int main(void) {
  checkout("acme", 1);
  free(kept);
  checkout("globex", 3);
  for (char key[] = "A"; key[0] <= 'z'; ++key[0]) {
    pprofkit_label label;
    pprofkit_label_begin(&label, key, "past the limit");
  }
  return 0;
}
