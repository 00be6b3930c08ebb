/* pprofkit's API for C: profiling, labels, tasks, states and the timeline.
 *
 * Every function may be called from any thread, with or without a profile running. Text is copied, and null
 * reads as "(null)". A begin and its end belong to one thread, fiber or coroutine. With PPROFKIT_DISABLED
 * defined, all of it compiles to nothing and no library is needed. */
#ifndef PPROFKIT_PPROFKIT_H
#define PPROFKIT_PPROFKIT_H

#include <stddef.h>
#include <stdint.h>

/* Before a function: the instrumenter gives it a scope, as if FUNCTIONS named it. */
#ifdef PPROFKIT_INSTRUMENTER
#define PPROFKIT_PROFILE __attribute__((annotate("pprofkit")))
#else
#define PPROFKIT_PROFILE
#endif

/* Modes combine with |. */
#define PPROFKIT_MODE_CPU 1U
#define PPROFKIT_MODE_MEM 2U
#define PPROFKIT_MODE_TRACE 4U
#define PPROFKIT_MODE_WALL 8U
#define PPROFKIT_MODE_LOCK 16U

typedef struct pprofkit_cost {
  int64_t cpu_ns;
  int64_t wall_ns;
  int64_t allocated_bytes;
  int valid; /* 0 where the API is compiled to nothing, and once the task has ended */
} pprofkit_cost;

/* The members of these belong to the runtime. */
typedef struct pprofkit_profiler {
  uint64_t opaque[1];
} pprofkit_profiler;
typedef struct pprofkit_label {
  uint64_t opaque[2];
} pprofkit_label;
typedef struct pprofkit_region {
  uint64_t opaque[4];
} pprofkit_region;
typedef struct pprofkit_task {
  uint64_t opaque[4];
} pprofkit_task;
typedef struct pprofkit_context {
  uint64_t opaque[36];
} pprofkit_context;
typedef struct pprofkit_adoption {
  uint64_t opaque[36];
} pprofkit_adoption;
typedef struct pprofkit_fiber {
  uint64_t opaque[1];
} pprofkit_fiber;
typedef struct pprofkit_coroutine {
  uint64_t opaque[1];
} pprofkit_coroutine;

#ifdef PPROFKIT_DISABLED
#include "detail/disabled.h"
#else

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Starts a recording into `folder`, or joins the one that is running. Returns 1 if the process is being
 * recorded; otherwise the reason has gone to standard error, unless PPROFKIT_MODE=off asked for it. */
int pprofkit_profiler_start(pprofkit_profiler* profiler, unsigned modes, const char* folder);
/* If this profiler started the recording, ends it and returns once the files are written. */
void pprofkit_profiler_stop(pprofkit_profiler* profiler);
/* Asks the recorder to write what it has so far, and returns at once. Safe in a signal handler. */
void pprofkit_snapshot(void);

/* Labels this thread's CPU, heap and wall samples. At the end, the key's earlier value returns. */
void pprofkit_label_begin(pprofkit_label* label, const char* key, const char* value);
void pprofkit_label_begin_n(pprofkit_label* label, const char* key, size_t key_size, const char* value,
                            size_t value_size);
void pprofkit_label_begin_int(pprofkit_label* label, const char* key, int64_t value);
void pprofkit_label_end(pprofkit_label* label);

/* A label on this thread until the next call with the same key, metered by value. A null or empty value
 * clears it. */
void pprofkit_set_state(const char* key, const char* value);
void pprofkit_set_state_n(const char* key, size_t key_size, const char* value, size_t value_size);

/* A slice on the timeline. */
void pprofkit_region_begin(pprofkit_region* region, const char* name);
void pprofkit_region_begin_n(pprofkit_region* region, const char* name, size_t name_size);
void pprofkit_region_end(pprofkit_region* region);

/* The label task=<name>, and an exact meter for one request. */
void pprofkit_task_begin(pprofkit_task* task, const char* name);
void pprofkit_task_begin_n(pprofkit_task* task, const char* name, size_t name_size);
/* The cost so far, over every thread that has worked for the task, nested tasks included. */
pprofkit_cost pprofkit_task_cost(const pprofkit_task* task);
void pprofkit_task_end(pprofkit_task* task);

/* This thread's labels and task, to be adopted later or elsewhere. The task is reported once it has ended
 * and every context that holds it has been released. A context of all zeros is empty. */
void pprofkit_context_capture(pprofkit_context* context);
void pprofkit_context_copy(pprofkit_context* to, const pprofkit_context* from);
void pprofkit_context_release(pprofkit_context* context);

/* Until the end, this thread has the context's labels and task instead of its own. */
void pprofkit_adoption_begin(pprofkit_adoption* adoption, const pprofkit_context* context);
void pprofkit_adoption_end(pprofkit_adoption* adoption);

/* For a fiber library that uses neither swapcontext nor Boost.Context. A fiber starts with the labels and
 * task of its creator. Call pprofkit_switch_to just before each switch, with null for the thread's own stack.
 */
void pprofkit_fiber_create(pprofkit_fiber* fiber);
void pprofkit_switch_to(pprofkit_fiber* fiber);
void pprofkit_fiber_destroy(pprofkit_fiber* fiber);

/* For a coroutine that the instrumenter has not rewritten. What it begins leaves the thread at each suspend,
 * and comes to the calling thread at each resume. */
void pprofkit_coroutine_begin(pprofkit_coroutine* coroutine);
void pprofkit_coroutine_suspend(pprofkit_coroutine* coroutine);
void pprofkit_coroutine_resume(pprofkit_coroutine* coroutine);
void pprofkit_coroutine_end(pprofkit_coroutine* coroutine);

/* For a memory pool of your own: call the first after it hands out a block, and the second before it takes
 * one back. The heap profile shows such blocks under the label pool=<pool>. A null pointer is ignored. */
void pprofkit_allocated(const char* pool, const void* pointer, size_t size);
void pprofkit_allocated_n(const char* pool, size_t pool_size, const void* pointer, size_t size);
void pprofkit_freed(const char* pool, const void* pointer);

/* A value over time, and a message, on the timeline. */
void pprofkit_counter(const char* name, double value);
void pprofkit_counter_n(const char* name, size_t name_size, double value);
void pprofkit_log(const char* message);
void pprofkit_log_n(const char* message, size_t message_size);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
#endif
