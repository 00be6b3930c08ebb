/* A C program that knows nothing of pprofkit: the ways in which processes end, fork and run others. */

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "subject.h"

enum { nobody = 65534 };

BURNER(work)
BURNER(first_work)
BURNER(parent_work)
BURNER(child_work)

static char* self;
static volatile sig_atomic_t handled;

static void note_signal(int number) {
  ++handled;
  if (number == SIGSEGV || number == SIGABRT) {
    _exit(42);
  }
}

/* end HOW [handlers] */
static int end(char** arguments) {
  const char* how = arguments[0];
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const int numbers[] = {SIGINT, SIGTERM, SIGSEGV, SIGABRT};
  for (size_t index = 0; index < 4; ++index) {
    signal(numbers[index], arguments[1] ? note_signal : SIG_DFL);
  }
  say("work", work(150 * MS));
  say("cpu", process_cpu());
  if (strcmp(how, "exit") == 0) {
    exit(3);
  } else if (strcmp(how, "_exit") == 0) {
    _exit(4);
  } else if (strcmp(how, "abort") == 0) {
    abort();
  } else if (strcmp(how, "segfault") == 0) {
    volatile char* volatile nowhere = NULL;
    *nowhere = 1;
  } else if (strcmp(how, "wait") == 0) {
    say("ready", getpid());
    while (!handled) {
      usleep(1000);
    }
    /* Time for a second copy of the signal to arrive. */
    usleep(300000);
  } else if (strcmp(how, "return") != 0) {
    raise(atoi(how));
  }
  say("handled", handled);
  return 5;
}

static int stubborn(char** arguments) {
  (void)arguments;
  signal(SIGTERM, SIG_IGN);
  say("work", work(50 * MS));
  say("ready", getpid());
  return pause();
}

/* daemon FILE */
static int become_daemon(char** arguments) {
  if (fork() != 0) {
    return 7;
  }
  setsid();
  if (fork() != 0) {
    _exit(0);
  }
  close_range(0, ~0U, 0);
  if (chdir("/") != 0) {
    return 1;
  }
  int file = -1;
  for (int count = 0; count < 16; ++count) {
    file = open(arguments[0], O_WRONLY | O_CREAT | O_APPEND, 0644);
  }
  const int64_t used = work(500 * MS);
  say_to(file, "last_descriptor", file);
  say_to(file, "work", used);
  return 0;
}

static int fork_and_work(char** arguments) {
  (void)arguments;
  say("first_work", first_work(200 * MS));
  const pid_t child = fork();
  if (child == 0) {
    say("child_work", child_work(300 * MS));
    _exit(0);
  }
  say("parent_work", parent_work(100 * MS));
  say("parent_pid", getpid());
  say("child_pid", child);
  say("waited_for", wait(NULL));
  say("no_more_children", wait(NULL) == -1 && errno == ECHILD);
  return 0;
}

static int only_work(char** arguments) {
  for (int number = 1; number < NSIG; ++number) {
    signal(number, SIG_DFL);
  }
  say(arguments[0], child_work(100 * MS));
  return 0;
}

static int run_others(char** arguments) {
  (void)arguments;
  say("first_work", first_work(100 * MS));
  setenv("SUBJECT", self, 1);
  say("system_status", system("\"$SUBJECT\" only_work by_system"));
  char* spawned[] = {self, "only_work", "by_spawn", NULL};
  pid_t child = 0;
  int status = -1;
  posix_spawn(&child, self, NULL, NULL, spawned, environ);
  waitpid(child, &status, 0);
  say("spawn_status", status);
  if (fork() == 0) {
    execl(self, self, "only_work", "by_fork", NULL);
  }
  wait(&status);
  say("fork_status", status);
  return execl(self, self, "only_work", "by_exec", NULL);
}

/* Unlike fork, these run no handlers. */
static int fork_bare(char** arguments) {
  (void)arguments;
  if (_Fork() == 0) {
    for (int count = 0; count < 1000; ++count) {
      keep(malloc(100000));
    }
    _exit(0);
  }
  int status = -1;
  wait(&status);
  say("status", status);
  say("work", work(100 * MS));
  return 0;
}

static int short_children(char** arguments) {
  (void)arguments;
  for (int count = 0; count < 100; ++count) {
    if (fork() == 0) {
      keep(malloc(10000000));
      child_work(2 * MS);
      say("cpu", process_cpu());
      _exit(0);
    }
    wait(NULL);
  }
  say("cpu", process_cpu());
  return 0;
}

static int become_nobody(void) {
  return getuid() == 0 && (setgroups(0, NULL) != 0 || setgid(nobody) != 0 || setuid(nobody) != 0);
}

static int drop_privileges(char** arguments) {
  (void)arguments;
  if (become_nobody()) {
    return 1;
  }
  if (fork() == 0) {
    say("work", work(200 * MS));
    execl(self, self, "only_work", "as_nobody", NULL);
  }
  return wait(NULL) < 0;
}

/* restricted COMMAND...: not as root, and with perf_event_open refused. */
static int restricted(char** arguments) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {4, rules};
  if (become_nobody() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    return 1;
  }
  return execv(arguments[0], arguments);
}

static int kill_recorder(char** arguments) {
  (void)arguments;
  work(50 * MS);
  const pid_t recorder = getppid();
  kill(recorder, SIGKILL);
  while (getppid() == recorder) {
    usleep(1000);
  }
  for (int count = 0; count < 500000; ++count) {
    void* block = malloc(100);
    keep(block);
    free(block);
  }
  say("finished", work(50 * MS));
  return 0;
}

static int hello(char** arguments) {
  (void)arguments;
  return puts("hello") < 0;
}

int main(int count, char** arguments) {
  static const struct Scenario scenarios[] = {
      {"end", end},
      {"stubborn", stubborn},
      {"daemon", become_daemon},
      {"fork", fork_and_work},
      {"only_work", only_work},
      {"run_others", run_others},
      {"fork_bare", fork_bare},
      {"drop_privileges", drop_privileges},
      {"restricted", restricted},
      {"kill_recorder", kill_recorder},
      {"hello", hello},
      {"short_children", short_children},
  };
  (void)count;
  self = arguments[0];
  return RUN_SCENARIO(scenarios, arguments);
}
