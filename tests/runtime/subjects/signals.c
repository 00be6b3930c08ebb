/* usage: signals uses NUMBER MILLISECONDS | signals SCENARIO ...
 * Uses a signal in every way that the C library offers. What a use returns must not depend on a profiler. */

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "subject.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

BURNER(work)

static int number;
static sigset_t only;
static sigset_t all;
static sigset_t none;
static int64_t work_ns;
static volatile sig_atomic_t handled;
static const struct timespec moment = {0, MS};

static void count(int ignored) {
  (void)ignored;
  ++handled;
}

static void block_and_work(const sigset_t* set) {
  sigprocmask(SIG_BLOCK, set, NULL);
  work(work_ns);
}

static int is_blocked(void) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, number);
}

static int is_pending(void) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, number);
}

static int blocks_all(void) {
  block_and_work(&all);
  return 10 * is_blocked() + is_pending();
}

static int waits(void) {
  siginfo_t info = {0};
  block_and_work(&only);
  const int unsent = sigtimedwait(&only, NULL, &moment);
  sigqueue(getpid(), number, (union sigval){.sival_int = 42});
  sigwaitinfo(&only, &info);
  return 1000 * unsent + info.si_value.sival_int;
}

static int reads_descriptor(void) {
  struct signalfd_siginfo infos[8];
  const int descriptor = signalfd(-1, &all, SFD_NONBLOCK);
  block_and_work(&all);
  kill(getpid(), number);
  return (int)read(descriptor, infos, sizeof infos) + (int)infos[0].ssi_signo;
}

static int unblocks_in_waits(void) {
  struct epoll_event event;
  block_and_work(&all);
  int failures = ppoll(NULL, 0, &moment, &none);
  work(work_ns / 4);
  failures += pselect(0, NULL, NULL, NULL, &moment, &none);
  work(work_ns / 4);
  return failures + epoll_pwait(epoll_create1(0), &event, 1, 1, &none);
}

static int suspends(void) {
  signal(SIGALRM, count);
  block_and_work(&all);
  ualarm(20000, 0);
  sigsuspend(&none);
  return handled;
}

static int handles_its_own(void) {
  signal(number, count);
  for (int round = 0; round < 20; ++round) {
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    work(work_ns / 20);
    pthread_kill(pthread_self(), number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
  }
  return handled;
}

static int asks_for_handler(void) {
  struct sigaction action;
  sigaction(number, NULL, &action);
  work(work_ns);
  return (action.sa_handler == SIG_DFL) + 2 * action.sa_flags;
}

static int resets_all(void) {
  for (int each = 1; each < NSIG; ++each) {
    signal(each, SIG_DFL);
  }
  work(work_ns);
  return 0;
}

static int uses_old_functions(void) {
  sighold(number);
  work(work_ns);
  return 10 * is_pending() + (sigset(number, count) == SIG_HOLD) + 100 * handled;
}

static void work_in_handler(int ignored) {
  (void)ignored;
  work(work_ns);
  handled = 10 * is_blocked() + is_pending();
}

static int blocks_in_handler(void) {
  const struct sigaction action = {.sa_handler = work_in_handler, .sa_mask = all};
  sigaction(SIGALRM, &action, NULL);
  raise(SIGALRM);
  return handled;
}

static int blocks_in_context(void) {
  static char stack[1 << 17];
  ucontext_t back;
  ucontext_t inner;
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  inner.uc_link = &back;
  inner.uc_sigmask = all;
  makecontext(&inner, (void (*)(void))work_in_handler, 1, 0);
  swapcontext(&back, &inner);
  return handled;
}

static void* run_handler(void* unused) {
  work_in_handler(0);
  return unused;
}

static int starts_blocked_thread(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &all);
  pthread_create(&thread, &attributes, run_handler, NULL);
  pthread_join(thread, NULL);
  return handled;
}

static int claims_it_beside_busy_threads(void) {
  pthread_t threads[3];
  work_ns /= 2;
  for (int index = 0; index < 3; ++index) {
    pthread_create(&threads[index], NULL, run_handler, NULL);
  }
  work(work_ns / 2);
  signal(number, SIG_DFL);
  for (int index = 0; index < 3; ++index) {
    pthread_join(threads[index], NULL);
  }
  return 0;
}

static void* sleep_once(void* unused) {
  handled = poll(NULL, 0, 100);
  return unused;
}

static int sends_to_sleeper(void) {
  pthread_t thread;
  work(work_ns);
  pthread_create(&thread, NULL, sleep_once, NULL);
  usleep(30000);
  pthread_kill(thread, number);
  pthread_join(thread, NULL);
  return handled;
}

static int raises_by_default(void) {
  work(work_ns);
  return raise(number);
}

static void note_cleanup(void* unused) {
  (void)unused;
  handled += 1 + 10 * is_blocked();
}

static void* wait_for_cancel(void* unused) {
  pthread_cleanup_push(note_cleanup, NULL);
  pause();
  pthread_cleanup_pop(0);
  return unused;
}

static int cancels_threads(void) {
  signal(number, SIG_DFL);
  for (int round = 0; round < 3; ++round) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_cancel, NULL);
    usleep(20000);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
  }
  work(work_ns);
  return handled;
}

static void reset_in_vfork_child(void) {
  if (vfork() == 0) { /* NOLINT(bugprone-unsafe-functions) */
    for (int each = 1; each < NSIG; ++each) {
      signal(each, SIG_DFL);  // NOLINT(clang-analyzer-unix.Vfork): as shells and Python do.
    }
    _exit(0);
  }
  wait(NULL);
}

static int resets_in_vfork(void) {
  reset_in_vfork_child();
  work(work_ns / 2);
  signal(number, count);
  reset_in_vfork_child();
  work(work_ns / 2);
  raise(number);
  return handled;
}

static int exec_to(const char* scenario) {
  char arguments[2][32];
  snprintf(arguments[0], sizeof arguments[0], "%d", number);
  snprintf(arguments[1], sizeof arguments[1], "%d", (int)(work_ns / MS));
  return execl("/proc/self/exe", "signals", scenario, arguments[0], arguments[1], NULL);
}

static int leaves_pending_over_exec(void) {
  sigprocmask(SIG_BLOCK, &only, NULL);
  raise(number);
  return exec_to("after_exec");
}

static int ignores_over_exec(void) {
  sigignore(number);
  return exec_to("after_exec");
}

static int resets_by_syscall(void) {
  const uint64_t default_action[4] = {0};
  for (int each = 1; each < NSIG; ++each) {
    syscall(SYS_rt_sigaction, each, default_action, NULL, 8);
  }
  work(work_ns);
  return 0;
}

static int waits_by_syscall(void) {
  const uint64_t every = UINT64_MAX;
  uint64_t earlier = 0;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &every, &earlier, 8);
  spin(work_ns / 8);
  const long taken = syscall(SYS_rt_sigtimedwait, &every, NULL, &moment, 8);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &earlier, NULL, 8);
  work(work_ns);
  return (int)taken * 100 + (syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, NULL, 8) < 0 ? errno : 0);
}

static void read_arguments(char** arguments) {
  number = atoi(arguments[0]);
  work_ns = atoi(arguments[1]) * MS;
  sigemptyset(&none);
  sigfillset(&all);
  only = none;
  sigaddset(&only, number);
}

static int after_exec(char** arguments) {
  read_arguments(arguments);
  work(work_ns);
  const int state = is_blocked() + 2 * is_pending();
  return state + 4 * (signal(number, SIG_IGN) == SIG_IGN);
}

#define USE(name) {#name, name}

/* Each in a child of its own, which says what it saw; the parent says how the child ended. */
static int uses(char** arguments) {
  static const struct {
    const char* name;
    int (*run)(void);
  } table[] = {USE(blocks_all),
               USE(waits),
               USE(reads_descriptor),
               USE(unblocks_in_waits),
               USE(suspends),
               USE(handles_its_own),
               USE(asks_for_handler),
               USE(resets_all),
               USE(uses_old_functions),
               USE(blocks_in_handler),
               USE(blocks_in_context),
               USE(starts_blocked_thread),
               USE(claims_it_beside_busy_threads),
               USE(sends_to_sleeper),
               USE(raises_by_default),
               USE(cancels_threads),
               USE(resets_in_vfork),
               USE(leaves_pending_over_exec),
               USE(ignores_over_exec),
               USE(resets_by_syscall),
               USE(waits_by_syscall)};
  read_arguments(arguments);
  for (size_t index = 0; index < sizeof table / sizeof table[0]; ++index) {
    int status = 0;
    const pid_t child = fork();
    if (child == 0) {
      dprintf(STDOUT_FILENO, "saw_%s %d\n", table[index].name, table[index].run());
      exit(0);
    }
    waitpid(child, &status, 0);
    dprintf(STDOUT_FILENO, "status_%s %d\npid_%s %d\n", table[index].name, status, table[index].name, child);
  }
  return 0;
}

/* The signal that this process's first timer sends. */
static int shows_timer(char** arguments) {
  char line[64];
  FILE* timers = fopen("/proc/self/timers", "r");
  (void)arguments;
  while (timers != NULL && fgets(line, sizeof line, timers) != NULL) {
    if (strncmp(line, "signal: ", 8) == 0) {
      say("signal", atoi(line + 8));
    }
  }
  return timers == NULL || fclose(timers) != 0;
}

int main(int argument_count, char** arguments) {
  static const struct Scenario scenarios[] = {USE(uses), USE(after_exec), USE(shows_timer)};
  (void)argument_count;
  return RUN_SCENARIO(scenarios, arguments);
}
