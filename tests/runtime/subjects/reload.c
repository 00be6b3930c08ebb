/* usage: reload WALKS PLUGIN...
 * Under compare_walks, loads each plugin in turn by one name, runs it and unloads it, until that many walks.
 */

#include <dlfcn.h>
#include <stdlib.h>

#include "subject.h"

int main(int count, char** arguments) {
  int64_t (*walks_compared)(void) = (int64_t (*)(void))dlsym(RTLD_DEFAULT, "walks_compared");
  void* earlier = NULL;
  long same_address = 0;
  for (long round = 0; walks_compared() < atol(arguments[1]) || round < count; ++round) {
    unlink("plugin.so");
    void* plugin =
        link(arguments[2 + round % (count - 2)], "plugin.so") == 0 ? dlopen("./plugin.so", RTLD_LAZY) : NULL;
    if (plugin == NULL) {
      return 1;
    }
    void* run = dlsym(plugin, "run_frames");
    same_address += run == earlier;
    earlier = run;
    ((void (*)(long))run)(round);
    dlclose(plugin);
  }
  say("same_address", same_address);
  return 0;
}
