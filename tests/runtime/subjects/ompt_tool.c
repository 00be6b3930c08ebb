/* An OMPT tool, which says what it is told. The declarations are those of omp-tools.h. */
#include "subject.h"

typedef void (*Function)(void);

static void on_parallel_begin(void) {
  say("regions_told", 1);
}

static int initialize(Function (*look_up)(const char*)) {
  const int parallel_begin = 3;
  ((int (*)(int, Function))look_up("ompt_set_callback"))(parallel_begin, on_parallel_begin);
  return 1;
}

static void finalize(void) {}

void* ompt_start_tool(void) {
  static struct {
    int (*initialize)(Function (*)(const char*));
    void (*finalize)(void);
    uint64_t data;
  } tool = {initialize, finalize, 0};
  return &tool;
}
