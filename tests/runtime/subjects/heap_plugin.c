/* Allocates for plugin_host.c. Built in several ways, which bind its calls differently. */

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

#include "subject.h"

#ifdef ALLOCATES_AT_LOAD
void* kept_since_load;

__attribute__((constructor)) static void at_load(void) {
  kept_since_load = malloc(5000);
}
#endif

/* As libraries do that let a program replace their allocator. */
void* (*volatile chosen_malloc)(size_t) = malloc;

/* Six blocks of 1,000 bytes, ten times over. */
void every_form(void) {
  for (int round = 0; round < 10; ++round) {
    void* blocks[] = {malloc(1000), calloc(10, 100), aligned_alloc(8, 1000), chosen_malloc(1000), NULL};
    keep((void*)blocks);
    blocks[0] = realloc(blocks[0], 1000);
    if (posix_memalign(&blocks[4], 64, 1000) != 0) {
      abort();
    }
    keep((void*)blocks);
    for (int index = 0; index < 5; ++index) {
      free(blocks[index]);
    }
  }
}

void* give(size_t size) {
  return malloc(size);
}

void take(void* block) {
  free(block);
}

/* The C library allocates it. */
char* copy(const char* text) {
  return strdup(text);
}

/* Each allocator rounds this size up in its own way. */
long usable(void) {
  void* block = malloc(1100);
  const long size = (long)malloc_usable_size(block);
  free(block);
  return size;
}

static pthread_key_t key;
static int values_ended;

static void end_value(void* value) {
  values_ended += value == &key ? 1 : 100;
}

static void* in_thread(void* unused) {
  pthread_setspecific(key, &key);
  every_form();
  return unused;
}

/* 1 if the thread's value came through unharmed. */
long run_thread(void) {
  pthread_t thread;
  pthread_key_create(&key, end_value);
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);
  return values_ended;
}
