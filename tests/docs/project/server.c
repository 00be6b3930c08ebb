/* Handles quick requests, one of which has to wait while another thread holds the table's lock. */

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t locked;
static sem_t requested;
static volatile int compactions;

__attribute__((noinline)) void* compact(void* unused) {
  pthread_mutex_lock(&table_mutex);
  sem_post(&locked);
  sem_wait(&requested);
  usleep(400000);
  pthread_mutex_unlock(&table_mutex);
  compactions = compactions + 1;
  return unused;
}

__attribute__((noinline)) void handle_request(void) {
  pthread_mutex_lock(&table_mutex);
  pthread_mutex_unlock(&table_mutex);
}

int main(void) {
  pthread_t compactor;
  sem_init(&locked, 0, 0);
  sem_init(&requested, 0, 0);
  for (int request = 0; request < 20; ++request) {
    handle_request();
  }
  pthread_create(&compactor, NULL, compact, NULL);
  sem_wait(&locked);
  sem_post(&requested);
  handle_request();
  return pthread_join(compactor, NULL);
}
