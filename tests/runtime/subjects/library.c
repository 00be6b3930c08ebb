/* A library with threads of its own, one of which starts before main. */

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "library.h"
#include "subject.h"

BURNER(early_work)
BURNER(library_work)

static pthread_t early_thread;
static pthread_barrier_t go;

static void* run_early(void* unused) {
  pthread_barrier_wait(&go);
  say("early_work", early_work(300 * MS));
  return unused;
}

static void* run_in_library(void* unused) {
  say("library_work", library_work(300 * MS));
  return unused;
}

__attribute__((constructor)) static void start_early(void) {
  /* As libraries do when they look for an optional function, before anything has been allocated. */
  keep(dlsym(RTLD_DEFAULT, "no_such_function"));
  keep(dlsym(RTLD_DEFAULT, "nor_this_one"));
  keep(dlerror());
  if (getenv("START_EARLY_THREAD") != NULL) {
    pthread_barrier_init(&go, NULL, 2);
    pthread_create(&early_thread, NULL, run_early, NULL);
  }
}

void run_library_threads(void) {
  pthread_t thread;
  pthread_barrier_wait(&go);
  pthread_create(&thread, NULL, run_in_library, NULL);
  pthread_join(thread, NULL);
  pthread_join(early_thread, NULL);
}

/* It is allocated before a preloaded runtime has started. */
static void** early_block;

__attribute__((constructor)) static void allocate_early(void) {
  early_block = (void**)malloc(64);
}

void keep_in_early_block(void* block) {
  early_block[0] = block;
}
