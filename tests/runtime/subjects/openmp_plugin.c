/* A library that uses OpenMP, and with HOST a program without it that loads such libraries. */
#include <dlfcn.h>
#include <stdlib.h>

#include "subject.h"

#ifdef HOST

/* Each argument is a letter and a library: "l" loads it lazily, "n" with every symbol bound and "g" into the
 * global scope; "r" runs it. */
int main(int count, char** arguments) {
  say("seems_to_have_openmp", dlsym(RTLD_DEFAULT, "GOMP_parallel") != NULL);
  for (int index = 1; index < count; ++index) {
    const char action = arguments[index][0];
    const int flags = action == 'n' ? RTLD_NOW : action == 'g' ? RTLD_LAZY | RTLD_GLOBAL : RTLD_LAZY;
    void* library = dlopen(arguments[index] + 1, flags);
    if (library == NULL) {
      return 1;
    }
    if (action == 'r') {
      int (*run)(void);
      *(void**)&run = dlsym(library, "count_iterations");
      dlopen("/no/such/library", RTLD_LAZY);
      say("iterations", run());
      say("errors_kept", dlerror() != NULL);
    }
  }
  return 0;
}

#else

/* If one runtime starts the team and another is asked for a thread's number, each thread does them all. */
int count_iterations(void) {
  int count = 0;
#pragma omp parallel for num_threads(4)
  for (int part = 0; part < 100; ++part) {
    __atomic_fetch_add(&count, 1, __ATOMIC_SEQ_CST);
  }
  return count;
}

#endif
