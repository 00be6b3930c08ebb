/* A C program that knows nothing of pprofkit, and lives at the edge of its limits. */

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "subject.h"

enum { mebibyte = 1 << 20 };

BURNER(work)

static int set_limit(int resource, rlim_t value) {
  const struct rlimit limit = {value, value};
  return setrlimit(resource, &limit);
}

static int64_t locked_bytes(void) {
  FILE* status = fopen("/proc/self/status", "r");
  char line[256];
  int64_t bytes = -1;
  while (fgets(line, sizeof line, status)) {
    bytes = strncmp(line, "VmLck:", 6) == 0 ? atoll(line + 6) * 1024 : bytes;
  }
  fclose(status);
  return bytes;
}

static int lock_memory(char** arguments) {
  (void)arguments;
  say("result", mlockall(MCL_CURRENT | MCL_FUTURE));
  say("locked", locked_bytes());
  say("work", work(100 * MS));
  return 0;
}

/* Takes three quarters of a limit of this many mebibytes. */
static int fill_address_space(char** arguments) {
  const size_t limit = (size_t)atoi(arguments[0]) * mebibyte;
  if (set_limit(RLIMIT_AS, limit) != 0) {
    return 1;
  }
  say("mapped", mmap(NULL, limit / 4 * 3, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  say("work", work(100 * MS));
  return 0;
}

static void* wait_for_ever(void* unused) {
  pause();
  return unused;
}

/* Its threads would use up the limit if each had a timer. Other processes of the user count against it too.
 */
static int queue_signals(char** arguments) {
  enum { limit = 100 };
  sigset_t blocked;
  (void)arguments;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGRTMIN);
  if (set_limit(RLIMIT_SIGPENDING, limit) != 0 || pthread_sigmask(SIG_BLOCK, &blocked, NULL) != 0) {
    return 1;
  }
  for (int count = 0; count < limit; ++count) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
  }
  work(100 * MS);
  for (int count = 0; count < 10; ++count) {
    say("queued", sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0);
  }
  return 0;
}

static void* fork_in_vain(void* unused) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {4, rules};
  int failures = 0;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
    for (int count = 0; count < 3000; ++count) {
      failures += fork() < 0 && errno == EAGAIN;
    }
  }
  say("failures", failures);
  return unused;
}

/* The filter is one thread's alone, so the last fork succeeds. */
static int fail_to_fork(char** arguments) {
  pthread_t thread;
  (void)arguments;
  if (pthread_create(&thread, NULL, fork_in_vain, NULL) != 0 || pthread_join(thread, NULL) != 0) {
    return 1;
  }
  if (fork() == 0) {
    say("work", work(100 * MS));
    return 0;
  }
  return wait(NULL) < 0;
}

__attribute__((noinline)) void* allocate(void) {
  return malloc(mebibyte);
}

/* This C library may lack them, so they are looked up. */
static int free_with_sizes(char** arguments) {
  void (*sized)(void*, size_t) = NULL;
  void (*aligned)(void*, size_t, size_t) = NULL;
  (void)arguments;
  *(void**)&sized = dlsym(RTLD_DEFAULT, "free_sized");
  *(void**)&aligned = dlsym(RTLD_DEFAULT, "free_aligned_sized");
  void* blocks[] = {allocate(), allocate(), allocate()};
  keep((const void*)blocks);
  sized(blocks[0], mebibyte);
  aligned(blocks[1], 1, mebibyte);
  return 0;
}

/* The kernel resumes the sleep with restart_syscall. */
static int sleep_through_a_stop(char** arguments) {
  (void)arguments;
  if (fork() == 0) {
    usleep(20000);
    kill(getppid(), SIGSTOP);
    usleep(20000);
    _exit(kill(getppid(), SIGCONT));
  }
  /* A sample that is due as it resumes ends the sleep, as docs/troubleshooting.md says. */
  for (struct timespec rest = {.tv_nsec = 600000000}; nanosleep(&rest, &rest) != 0;) {
  }
  return wait(NULL) < 0;
}

int main(int count, char** arguments) {
  static const struct Scenario scenarios[] = {
      {"lock_memory", lock_memory},         {"fill_address_space", fill_address_space},
      {"queue_signals", queue_signals},     {"fail_to_fork", fail_to_fork},
      {"free_with_sizes", free_with_sizes}, {"sleep_through_a_stop", sleep_through_a_stop},
  };
  (void)count;
  return RUN_SCENARIO(scenarios, arguments);
}
