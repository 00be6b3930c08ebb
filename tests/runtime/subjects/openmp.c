/* Built by the tests, with each compiler and for each OpenMP runtime. */
#include <pprofkit/pprofkit.h>
#include <stdlib.h>

#include "subject.h"

/* LLVM's omp.h is in a package that conflicts with others. */
int omp_get_thread_num(void);
void omp_set_max_active_levels(int levels);

/* clang 19 calls this, which older runtimes lack and do not need. */
void __kmpc_dispatch_deinit(void) {}

__attribute__((noinline)) void allocate(void) {
  void* block = malloc(1000000);
  keep(block);
  free(block);
}

BURNER(work)

/* Each of these allocates four times. */

static void fixed(void) {
#pragma omp parallel for num_threads(4)
  for (int part = 0; part < 4; ++part) {
    allocate();
  }
}

static void dynamic(void) {
#pragma omp parallel for num_threads(4) schedule(dynamic)
  for (int part = 3; part < 11; part += 2) {
    allocate();
  }
}

static void sections(void) {
#pragma omp parallel sections num_threads(2)
  {
    allocate(), allocate();
#pragma omp section
    allocate(), allocate();
  }
}

static void after_barrier(void) {
#pragma omp parallel num_threads(2)
  {
    allocate();
#pragma omp barrier
    allocate();
  }
}

static void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
  allocate();
}

/* The thread that makes the tasks holds back, so the others run them from the region's last barrier. It
   cannot wait for ever: LLVM's runtime may leave a thread asleep that was dozing off as the tasks were made.
 */
static void tasks(void) {
  int done = 0;
#pragma omp parallel num_threads(3)
#pragma omp master
  {
    for (int part = 0; part < 2; ++part) {
#pragma omp task shared(done)
      allocate(), __atomic_fetch_add(&done, 1, __ATOMIC_SEQ_CST);
    }
#pragma omp taskloop nogroup num_tasks(2) shared(done)
    for (int part = 0; part < 2; ++part) {
      allocate(), __atomic_fetch_add(&done, 1, __ATOMIC_SEQ_CST);
    }
    for (int naps = 0; naps < 500 && __atomic_load_n(&done, __ATOMIC_SEQ_CST) < 4; ++naps) {
      usleep(1000);
    }
  }
}

static void reductions(void) {
  int sum = 0;
#pragma omp parallel for num_threads(6) reduction(+ : sum)
  for (int part = 0; part < 6; ++part) {
    sum += part;
  }
#pragma omp parallel num_threads(4) reduction(task, + : sum)
  {
    allocate();
#pragma omp task in_reduction(+ : sum)
    sum += 100;
  }
  say("sum", sum);
}

/* clang passes each as an argument. */
static void variables(void) {
  int a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0, i = 0;
#pragma omp parallel num_threads(4)
  {
    allocate();
#pragma omp master
    a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9;
  }
  say("digits", (((((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f) * 10 + g) * 10 + h) * 10 + i);
}

static void teams(void) {
#pragma omp teams distribute parallel for num_teams(2)
  for (int part = 0; part < 4; ++part) {
    allocate();
  }
}

static void request(const char* name, void (*handle)(void)) {
  pprofkit_label label;
  pprofkit_task task;
  pprofkit_label_begin(&label, "step", name);
  pprofkit_task_begin(&task, name);
  handle();
  pprofkit_task_end(&task);
  pprofkit_label_end(&label);
}

static int constructs(char** arguments) {
  (void)arguments;
#define REQUEST(name) request(#name, name)
  REQUEST(fixed), REQUEST(dynamic), REQUEST(sections), REQUEST(after_barrier), REQUEST(nested);
  REQUEST(tasks), REQUEST(reductions), REQUEST(variables), REQUEST(teams);
  fixed();
  return 0;
}

static void uneven_step(void) {
#pragma omp parallel num_threads(2)
  {
    const int is_busiest = omp_get_thread_num() == 1;
    const int64_t work_ns = work(is_busiest ? 150 * MS : 50 * MS);
    const int64_t before = thread_cpu();
#pragma omp barrier
    say("at_barrier", thread_cpu() - before);
    say(is_busiest ? "busiest" : "other", work_ns);
  }
}

static int uneven(char** arguments) {
  (void)arguments;
  const int64_t before = process_cpu();
  REQUEST(uneven_step);
  usleep(300000);
  say("cpu", process_cpu() - before);
  return 0;
}

int main(int count, char** arguments) {
  (void)count;
  const struct Scenario scenarios[] = {{"constructs", constructs}, {"uneven", uneven}};
  return RUN_SCENARIO(scenarios, arguments);
}
