/* Uses the whole API under a seccomp filter that kills. The arguments are the numbers of the calls to allow.
 */

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pprofkit/pprofkit.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "subject.h"

BURNER(work)

static int allow_only(char** numbers) {
  static struct sock_filter rules[256] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  struct sock_fprog filter = {1, rules};
  for (; *numbers; ++numbers) {
    rules[filter.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(*numbers), 0, 1);
    rules[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }
  rules[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void* serve(void* unused) {
  for (int request = 0; request < 300; ++request) {
    pprofkit_task task;
    pprofkit_label label;
    pprofkit_region region;
    pprofkit_task_begin(&task, "request");
    pprofkit_label_begin_int(&label, "number", request);
    pprofkit_region_begin(&region, "serving");
    pprofkit_set_state("phase", request % 2 ? "odd" : "even");
    pprofkit_counter("requests", request);
    void* block = malloc(1000);
    keep(block);
    free(block);
    pprofkit_region_end(&region);
    pprofkit_label_end(&label);
    pprofkit_task_end(&task);
  }
  char line[64];
  const int size = snprintf(line, sizeof line, "work %lld\n", (long long)work(100 * MS));
  keep(write(STDOUT_FILENO, line, size) == size ? line : NULL);
  return unused;
}

int main(int count, char** arguments) {
  pthread_t thread;
  int status = 0;
  (void)count;
  if (allow_only(arguments + 1) || pthread_create(&thread, NULL, serve, NULL) != 0) {
    return 1;
  }
  signal(SIGURG, SIG_IGN);
  pthread_join(thread, NULL);
  if (fork() != 0) {
    wait(&status);
  }
  serve(NULL);
  return status != 0;
}
