/* plugin_host deep|deep_now|apart PLUGIN STEP...: loads heap_plugin.c, and does each step in turn. */

#include <dlfcn.h>
#include <stdlib.h>

#include "subject.h"

static void* plugin;

static void* find(const char* name) {
  void* function = dlsym(plugin, name);
  if (function == NULL) {
    abort();
  }
  return function;
}

#define CALL(type, name) (__extension__(type) find(name))
typedef void (*Action)(void);
typedef void* (*Give)(size_t);
typedef void (*Take)(void*);
typedef char* (*Copy)(const char*);
typedef long (*Question)(void);

static void load(const char* how, const char* path) {
  plugin = strcmp(how, "apart") == 0
               ? dlmopen(LM_ID_NEWLM, path, RTLD_LAZY)
               : dlopen(path, RTLD_DEEPBIND | (strcmp(how, "deep") == 0 ? RTLD_LAZY : RTLD_NOW));
  if (plugin == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
}

__attribute__((noinline)) static void host_allocates(void) {
  CALL(Take, "take")(malloc(3000));
}

__attribute__((noinline)) static void host_frees(void) {
  free(CALL(Give, "give")(7000));
}

void* kept_copy;

__attribute__((noinline)) static void library_allocates(void) {
  kept_copy = CALL(Copy, "copy")("nine char");
}

int main(int count, char** arguments) {
  load(arguments[1], arguments[2]);
  for (char** step = arguments + 3; step < arguments + count; ++step) {
    if (strcmp(*step, "work") == 0) {
      CALL(Action, "every_form")();
      library_allocates();
      say("usable", CALL(Question, "usable")());
    } else if (strcmp(*step, "swap") == 0) {
      host_allocates();
      host_frees();
    } else if (strcmp(*step, "thread") == 0) {
      say("values_ended", CALL(Question, "run_thread")());
    } else if (strcmp(*step, "reload") == 0) {
      dlclose(plugin);
      load(arguments[1], arguments[2]);
    } else if (strcmp(*step, "quit") == 0) {
      _exit(0);
    }
  }
  return 0;
}
