/* Programs to attach to. Each says "ready", does its work after a SIGUSR1, says "done", and ends at the next.
 */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "subject.h"

BURNER(before_attaching)
BURNER(in_first_thread)
BURNER(in_old_thread)
BURNER(in_new_thread)

static sigset_t orders;

static void await_order(void) {
  int number = 0;
  sigwait(&orders, &number);
}

static void get_ready(void) {
  say("ready", getpid());
  await_order();
}

static int be_done(void) {
  say("done", 1);
  await_order();
  return 0;
}

static pthread_t start(void* (*body)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, NULL) != 0) {
    abort();
  }
  return thread;
}

static pthread_barrier_t turn;

static void* old_thread(void* unused) {
  before_attaching(50 * MS);
  pthread_barrier_wait(&turn);
  pthread_barrier_wait(&turn);
  say("in_old_thread", in_old_thread(200 * MS));
  return unused;
}

static void* new_thread(void* unused) {
  prctl(PR_SET_NAME, "newcomer");
  say("in_new_thread", in_new_thread(200 * MS));
  return unused;
}

__attribute__((noinline)) static void nap(void) {
  const int64_t start = wall_clock();
  usleep(400000);
  say("nap", wall_clock() - start);
}

static int phases(char** arguments) {
  (void)arguments;
  pthread_barrier_init(&turn, NULL, 2);
  const pthread_t old = start(old_thread);
  pthread_barrier_wait(&turn);
  get_ready();
  const int64_t at_start = process_cpu();
  say("in_first_thread", in_first_thread(300 * MS));
  pthread_barrier_wait(&turn);
  pthread_join(start(new_thread), NULL);
  pthread_join(old, NULL);
  nap();
  say("cpu", process_cpu() - at_start);
  return be_done();
}

static int work(char** arguments) {
  (void)arguments;
  say("in_first_thread", in_first_thread(200 * MS));
  return be_done();
}

/* exec PROGRAM */
static int exec(char** arguments) {
  get_ready();
  say("in_old_thread", in_old_thread(200 * MS));
  return execl(arguments[0], arguments[0], "work", NULL);
}

static void* carry_on(void* unused) {
  get_ready();
  work((char**)unused);
  exit(0);
}

static int without_first_thread(char** arguments) {
  (void)arguments;
  start(carry_on);
  pthread_exit(NULL);
}

static int busy(char** arguments) {
  (void)arguments;
  say("ready", getpid());
  in_first_thread(600000 * MS);
  return 0;
}

static char large[1 << 20];

__attribute__((noinline)) static void read_zeros(void) {
  const int zeros = open("/dev/zero", O_RDONLY);
  struct Budget budget = budget_of(400 * MS);
  while (has_cpu_left(&budget) && read(zeros, large, sizeof large / 16) > 0) {
  }
  say("read_zeros", budget.used);
}

static int kernel(char** arguments) {
  (void)arguments;
  get_ready();
  read_zeros();
  return be_done();
}

static int64_t brief_life = MS / 4;

static void* brief_thread(void* unused) {
  in_new_thread(brief_life);
  return unused;
}

static int brief_threads(char** arguments) {
  brief_life = arguments[0] != NULL ? atoi(arguments[0]) * MS : brief_life;
  get_ready();
  const int64_t at_start = process_cpu();
  for (int64_t lived = 0; lived < 150 * MS; lived += brief_life) {
    pthread_join(start(brief_thread), NULL);
  }
  say("cpu", process_cpu() - at_start);
  return be_done();
}

static int deep(char** arguments) {
  char frame[256 << 10];
  keep(frame);
  get_ready();
  return work(arguments);
}

#ifndef IS_STATIC
static void run_plugin(void* plugin, const char* name) {
  int64_t (*run)(int64_t) = NULL;
  *(void**)&run = dlsym(plugin, "plugin_run");
  say(name, run(200 * MS));
}

/* plugins EARLY LATE [NEW]: the second is loaded where the first was, after NEW has been moved over it. */
static int plugins(char** arguments) {
  void* early = dlopen(arguments[0], RTLD_NOW);
  get_ready();
  run_plugin(early, "early");
  dlclose(early);
  if (arguments[2] != NULL) {
    rename(arguments[2], arguments[1]);
  }
  run_plugin(dlopen(arguments[1], RTLD_NOW), "late");
  return be_done();
}
#endif

/* Each of these threads is nearly always running, and close to a call that a stop would end. */
static atomic_int is_over;
static atomic_long harms;
static atomic_long signals_handled;

static void expect(int is_right, const char* harm) {
  if (!is_right) {
    say(harm, 1);
    ++harms;
  }
}

static void* poll_nothing(void* unused) {
  const int events = epoll_create1(0);
  const struct timespec moment = {0, 20000};
  struct epoll_event event;
  sigset_t none;
  sigemptyset(&none);
  for (int round = 0; !is_over; ++round) {
    int64_t begun = wall_clock();
    if (round % 16 == 0) {
      expect(epoll_wait(events, &event, 1, 1) == 0 && wall_clock() - begun >= MS, "poll_ended");
    }
    expect(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN, "wait_ended");
    begun = wall_clock();
    expect(nanosleep(&moment, NULL) == 0 && wall_clock() - begun >= moment.tv_nsec, "sleep_ended");
    spin(MS / 20);
  }
  return unused;
}

static void* read_much(void* unused) {
  const int zeros = open("/dev/zero", O_RDONLY);
  while (!is_over) {
    expect(read(zeros, large, sizeof large / 4) == sizeof large / 4, "read_cut");
  }
  return unused;
}

static void count_signal(int number) {
  (void)number;
  ++signals_handled;
}

static void* signal_self(void* unused) {
  signal(SIGRTMIN, count_signal);
  for (long sent = 1; !is_over; ++sent) {
    pthread_kill(pthread_self(), SIGRTMIN);
    expect(signals_handled == sent, "signal_lost");
    signals_handled = sent;
  }
  return unused;
}

static int run_until_ordered(void* (*const* bodies)(void*), int count) {
  pthread_t threads[8];
  for (int index = 0; index < count; ++index) {
    threads[index] = start(bodies[index]);
  }
  get_ready();
  is_over = 1;
  for (int index = 0; index < count; ++index) {
    pthread_join(threads[index], NULL);
  }
  say("harms", harms);
  return be_done();
}

static int fragile(char** arguments) {
  (void)arguments;
  void* (*const bodies[])(void*) = {poll_nothing, read_much, signal_self};
  return run_until_ordered(bodies, 3);
}

static int signalled(char** arguments) {
  (void)arguments;
  void* (*const bodies[])(void*) = {signal_self};
  return run_until_ordered(bodies, 1);
}

static int pipe_ends[2];

static void* write_much(void* unused) {
  while (!is_over) {
    expect(write(pipe_ends[1], large, sizeof large) == sizeof large, "write_cut");
    in_old_thread(MS);
  }
  close(pipe_ends[1]);
  return unused;
}

static void* read_slowly(void* unused) {
  static char piece[1 << 16];
  while (read(pipe_ends[0], piece, sizeof piece) > 0) {
    in_new_thread(MS / 2);
  }
  return unused;
}

static int piping(char** arguments) {
  (void)arguments;
  void* (*const bodies[])(void*) = {write_much, read_slowly};
  return pipe(pipe_ends) || run_until_ordered(bodies, 2);
}

static int copying(char** arguments) {
  enum { size = 16 << 20 };
  const int from = memfd_create("from", 0);
  const int to = memfd_create("to", 0);
  int short_counts = 0;
  if (fallocate(from, 0, 0, size) != 0) {
    return 1;
  }
  get_ready();
  for (int round = 0; round < 100; ++round) {
    off_t read_at = 0;
    off_t written_at = lseek(to, 0, SEEK_SET);
    short_counts += (strcmp(arguments[0], "sendfile") == 0
                         ? sendfile(to, from, &read_at, size)
                         : copy_file_range(from, &read_at, to, &written_at, size, 0)) != size;
  }
  say("short_counts", short_counts);
  return be_done();
}

__attribute__((noinline)) static void wake_reader(void) {
  expect(write(pipe_ends[1], "", 1) == 1, "write_cut");
}

/* Its writes are a small part of its time, but each may give its processor to the reader. */
static int waking(char** arguments) {
  (void)arguments;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  if (pipe(pipe_ends) || sched_setaffinity(0, sizeof one, &one)) {
    return 1;
  }
  start(read_slowly);
  get_ready();
  for (int round = 0; round < 1500; ++round) {
    in_first_thread(MS / 3);
    wake_reader();
  }
  return be_done();
}

static int undumpable(char** arguments) {
  return prctl(PR_SET_DUMPABLE, 0) || phases(arguments);
}

/* Its child says "ready". */
static int traced(char** arguments) {
  if (fork() == 0) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return prctl(PR_SET_PDEATHSIG, SIGKILL) || ptrace(PTRACE_TRACEME, 0, NULL, NULL) || phases(arguments);
  }
  return wait(NULL) < 0;
}

/* without_ptrace COMMAND... */
static int without_ptrace(char** arguments) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {4, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) ||
         execv(arguments[0], arguments);
}

int main(int count, char** arguments) {
  (void)count;
  static const struct Scenario scenarios[] = {{"phases", phases},
                                              {"work", work},
                                              {"exec", exec},
                                              {"without_first_thread", without_first_thread},
                                              {"busy", busy},
                                              {"kernel", kernel},
                                              {"brief_threads", brief_threads},
                                              {"deep", deep},
#ifndef IS_STATIC
                                              {"plugins", plugins},
#endif
                                              {"fragile", fragile},
                                              {"signalled", signalled},
                                              {"piping", piping},
                                              {"copying", copying},
                                              {"waking", waking},
                                              {"undumpable", undumpable},
                                              {"traced", traced},
                                              {"without_ptrace", without_ptrace}};
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* For machines with Yama. */
  sigaddset(&orders, SIGUSR1);
  sigprocmask(SIG_BLOCK, &orders, NULL);
  return RUN_SCENARIO(scenarios, arguments);
}
