/* Two threads take turns to hold one mutex until the file "stop" appears. */
#define _GNU_SOURCE

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t shelf = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) void* restock(void* unused) {
  for (int round = 0; access("stop", F_OK) != 0 && round < 30000; ++round) {
    pthread_mutex_lock(&shelf);
    usleep(5000);
    pthread_mutex_unlock(&shelf);
    usleep(1000);
  }
  return unused;
}

int main(void) {
  pthread_t other;
  pthread_create(&other, NULL, restock, NULL);
  restock(NULL);
  return pthread_join(other, NULL);
}
