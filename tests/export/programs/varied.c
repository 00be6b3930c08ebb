/* varied COUNT: makes that many requests, each with its own stack and labels, prints "ready" and waits for
 * the file "stop". */
#define _GNU_SOURCE

#include <pprofkit/pprofkit.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void* volatile block;

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void descend(int path) {
  if (path == 1) {
    block = malloc(100);
  } else if (path % 2 == 0) { /* NOLINT(bugprone-branch-clone): two calls, so two return addresses. */
    descend(path / 2);
  } else {
    descend(path / 2);
  }
}

int main(int argc, char** argv) {
  const int requests = argc > 1 ? atoi(argv[1]) : 0;
  for (int request = 1; request <= requests; ++request) {
    pprofkit_task task;
    pprofkit_label user;
    pprofkit_task_begin(&task, "Request");
    pprofkit_label_begin_int(&user, "user", request % 900);
    pprofkit_set_state("phase", request % 2 == 0 ? "even" : "odd");
    descend(request);
    pprofkit_label_end(&user);
    pprofkit_task_end(&task);
  }
  puts("ready");
  fflush(stdout);
  for (int round = 0; access("stop", F_OK) != 0 && round < 60000; ++round) {
    usleep(5000);
  }
  return 0;
}
