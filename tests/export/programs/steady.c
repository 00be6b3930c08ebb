/* Works and allocates until the file "stop" appears, then prints its rounds and what it inherited. */
#define _GNU_SOURCE

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef WITH_RUNTIME
#include <pprofkit/probe.h>
#endif

static void* volatile block;

/* Reads no clock: on a busy machine, a thread that keeps reading its CPU time can miss every tick. */
__attribute__((noinline)) void burn(void) {
  for (volatile int i = 0; i < 5000000; ++i) {
  }
}

__attribute__((noinline)) void grow(void) {
  block = malloc(1000);
}

static int count_sockets(void) {
  int sockets = 0;
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    struct stat status;
    sockets += fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
  }
  return sockets;
}

int main(void) {
#ifdef WITH_RUNTIME
  pprofkit_main_enter("", 0);
#endif
  long rounds = 0;
  for (; access("stop", F_OK) != 0 && rounds < 30000; ++rounds) {
    burn();
    grow();
    usleep(5000);
  }
  printf("%ld sockets=%d sigpipe=%s\n", rounds, count_sockets(),
         signal(SIGPIPE, SIG_DFL) == SIG_DFL ? "default" : "changed");
  return 0;
}
