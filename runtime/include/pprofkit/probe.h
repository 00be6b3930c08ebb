/* What the code inserted by pprofkit-instrument calls. Programs use pprofkit.h or pprofkit.hpp instead.
 *
 * This header includes nothing, so it can stand before a file's own feature-test macros. */
#ifndef PPROFKIT_PROBE_H
#define PPROFKIT_PROBE_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum pprofkit_probe_kind {
  PPROFKIT_PROBE_SCOPE = 0,      /* a slice, and the label scope=<name> */
  PPROFKIT_PROBE_LABEL = 1,      /* the label <key>=<a value given on entry> */
  PPROFKIT_PROBE_TASK = 2,       /* a task called <name> */
  PPROFKIT_PROBE_DURING = 3,     /* recording is on while any such probe is open */
  PPROFKIT_PROBE_MAIN = 4,       /* a slice alone */
  PPROFKIT_PROBE_ALLOCATOR = 6,  /* hands out a block of a pool; enabled only while the heap is recorded */
  PPROFKIT_PROBE_DEALLOCATOR = 7 /* takes one back; likewise */
};

/* One writable object of static lifetime for each insertion. Probes that agree in kind, name, key, file and
 * line are reported as one. A workload that ends in "/trace" enables the probe only while a trace is
 * recorded. */
struct pprofkit_probe {
  const char* name;      /* the function's qualified name */
  const char* key;       /* for a label; otherwise "" */
  const char* file;      /* the original source file */
  const char* workloads; /* the workloads that enable it, separated by ';'; "" for all */
  int line;
  int kind;
  unsigned state[4]; /* the runtime's own; starts as zeros */
};

/* Lives on the stack for the length of the call. Set `owner` to null first, enter only if
 * pprofkit_probes_live is not zero, and leave only if `owner` is then not null. */
struct pprofkit_guard {
  void* owner;
  void* saved[5];
};

/* Read with a relaxed atomic load. */
extern int pprofkit_probes_live;

/* Whether this run uses the probe: ask before evaluating a label's expression. */
int pprofkit_probe_enabled(struct pprofkit_probe* probe) __attribute__((__nothrow__));

void pprofkit_probe_enter(struct pprofkit_guard* guard, struct pprofkit_probe* probe)
    __attribute__((__nothrow__));

/* For a label. The text is copied. A negative size means that it ends at a NUL; null reads "(null)". */
void pprofkit_probe_enter_text(struct pprofkit_guard* guard, struct pprofkit_probe* probe, const char* text,
                               long size) __attribute__((__nothrow__));
void pprofkit_probe_enter_signed(struct pprofkit_guard* guard, struct pprofkit_probe* probe, long value)
    __attribute__((__nothrow__));
void pprofkit_probe_enter_unsigned(struct pprofkit_guard* guard, struct pprofkit_probe* probe,
                                   unsigned long value) __attribute__((__nothrow__));

void pprofkit_probe_leave(struct pprofkit_guard* guard) __attribute__((__nothrow__));

/* Leaves an allocator's probe, and calls pprofkit_allocated. A probe that is entered inside another allocator
 * has no `owner`, so only the outermost comes here. */
void pprofkit_probe_allocated(struct pprofkit_guard* guard, const char* pool, const void* block,
                              unsigned long size) __attribute__((__nothrow__));

/* For a deallocator's probe that is enabled. It calls pprofkit_freed. */
void pprofkit_probe_freed(struct pprofkit_probe* probe, const char* pool, const void* block)
    __attribute__((__nothrow__));

/* A coroutine's context, which leaves the thread at each suspension. `frame` is the coroutine's, or null if
 * the compiler cannot tell. A generator works for whoever resumes it. `awaited` is null, or the operand: if
 * that holds the handle of a coroutine that starts next, it starts with this context. Suspending and resuming
 * do nothing if they are repeated. */
struct pprofkit_flow {
  void* record;
};
void pprofkit_flow_begin(struct pprofkit_flow* flow, const void* frame, int is_generator)
    __attribute__((__nothrow__));
void pprofkit_flow_suspend(struct pprofkit_flow* flow, const void* awaited, unsigned long size)
    __attribute__((__nothrow__));
void pprofkit_flow_resume(struct pprofkit_flow* flow) __attribute__((__nothrow__));
void pprofkit_flow_end(struct pprofkit_flow* flow) __attribute__((__nothrow__));

/* The profiler start that goes into main; the matching stop runs when the process exits. It joins a recorder
 * that is already there, does nothing with PPROFKIT_MODE=off, and otherwise starts a recorder. `workload`
 * ("" for all probes) and `during` (start paused) apply unless PPROFKIT_WORKLOAD is set. Later calls do
 * nothing. */
void pprofkit_main_enter(const char* workload, int during) __attribute__((__nothrow__));

/* Begins the slice of a main that has no probe. It ends with the thread. */
void pprofkit_main_slice(void) __attribute__((__nothrow__));

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
