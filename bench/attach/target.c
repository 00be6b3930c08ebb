/* target REQUESTS: prints "ready", serves that many made-up requests after a SIGUSR1, and prints the seconds
 * that they took. It ends at the next SIGUSR1. */

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

enum { most_numbers = 4000 };
static int numbers[most_numbers];
static char text[most_numbers * 12];
static size_t count;
static volatile unsigned digest;

static int compare(const void* one, const void* other) {
  return *(const int*)one - *(const int*)other;
}

STEP step_sort(void) {
  count = most_numbers / 2 + random() % (most_numbers / 2);
  for (size_t index = 0; index < count; ++index) {
    numbers[index] = (int)random();
  }
  qsort(numbers, count, sizeof *numbers, compare);
}

STEP step_format(void) {
  for (size_t index = 0; index < count; ++index) {
    snprintf(text + index * 12, 12, "%d", numbers[index]);
  }
}

STEP step_hash(int depth) {
  for (size_t index = 0; index < count / 2; ++index) {
    digest = digest * 31 + text[index];
  }
  if (depth > 0) {
    step_hash(depth - 1);
  }
}

STEP step_write(void) {
  const int file = open("/dev/null", O_WRONLY);
  for (size_t index = 0; index < count / 8; ++index) {
    digest = (unsigned)write(file, text, 12);
  }
  close(file);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argument_count, char** arguments) {
  sigset_t go;
  int number = 0;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go, NULL);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  dprintf(STDOUT_FILENO, "ready\n");
  sigwait(&go, &number);
  const double start = seconds();
  for (int left = argument_count > 1 ? atoi(arguments[1]) : 1; left > 0; --left) {
    step_sort();
    step_format();
    step_hash(40);
    step_write();
  }
  dprintf(STDOUT_FILENO, "%f\n", seconds() - start);
  return sigwait(&go, &number);
}
