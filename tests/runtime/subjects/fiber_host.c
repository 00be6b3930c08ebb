/* Loads Boost only after the runtime, and outside the global scope. */

#include <dlfcn.h>

int main(int count, char** arguments) {
  int (*run_fibers)(void) = 0;
  *(void**)&run_fibers = dlsym(dlopen(arguments[count - 1], RTLD_NOW), "run_fibers");
  return run_fibers();
}
