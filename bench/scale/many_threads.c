/* usage: many_threads COUNT
 * Has that many threads alive at once. They then all wake together, allocate, compute a little, and end. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_barrier_t all_alive;

static void* serve(void* unused) {
  pthread_barrier_wait(&all_alive);
  void* volatile block = malloc(1000);
  for (volatile int step = 0; step < 200000;) {
    step = step + 1;
  }
  free(block);
  return unused;
}

int main(int argument_count, char** arguments) {
  const int count = argument_count == 2 ? atoi(arguments[1]) : 0;
  if (count <= 0) {
    fputs("usage: many_threads COUNT\n", stderr);
    return 2;
  }
  pthread_t* threads = calloc(count, sizeof *threads);
  pthread_barrier_init(&all_alive, NULL, count);
  for (int index = 0; index < count; ++index) {
    if (pthread_create(&threads[index], NULL, serve, NULL) != 0) {
      fprintf(stderr, "many_threads: cannot start thread %d. Raise ulimit -u.\n", index);
      exit(1);
    }
  }
  for (int index = 0; index < count; ++index) {
    pthread_join(threads[index], NULL);
  }
  free(threads);
  return 0;
}
