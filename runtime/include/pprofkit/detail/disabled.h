/* The functions of pprofkit.h, compiled to nothing. */
#ifndef PPROFKIT_DETAIL_DISABLED_H
#define PPROFKIT_DETAIL_DISABLED_H

#ifdef __GNUC__
#define PPROFKIT_EMPTY static __inline__ __attribute__((__unused__, __always_inline__))
#define PPROFKIT_UNUSED __attribute__((__unused__))
#else
#define PPROFKIT_EMPTY static __inline
#define PPROFKIT_UNUSED
#endif

PPROFKIT_EMPTY int pprofkit_profiler_start(pprofkit_profiler* profiler PPROFKIT_UNUSED,
                                           unsigned modes PPROFKIT_UNUSED,
                                           const char* folder PPROFKIT_UNUSED) {
  return 0;
}
PPROFKIT_EMPTY void pprofkit_profiler_stop(pprofkit_profiler* profiler PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_snapshot(void) {}
PPROFKIT_EMPTY void pprofkit_label_begin(pprofkit_label* label PPROFKIT_UNUSED,
                                         const char* key PPROFKIT_UNUSED, const char* value PPROFKIT_UNUSED) {
}
PPROFKIT_EMPTY void pprofkit_label_begin_n(pprofkit_label* label PPROFKIT_UNUSED,
                                           const char* key PPROFKIT_UNUSED, size_t key_size PPROFKIT_UNUSED,
                                           const char* value PPROFKIT_UNUSED,
                                           size_t value_size PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_label_begin_int(pprofkit_label* label PPROFKIT_UNUSED,
                                             const char* key PPROFKIT_UNUSED, int64_t value PPROFKIT_UNUSED) {
}
PPROFKIT_EMPTY void pprofkit_label_end(pprofkit_label* label PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_set_state(const char* key PPROFKIT_UNUSED, const char* value PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_set_state_n(const char* key PPROFKIT_UNUSED, size_t key_size PPROFKIT_UNUSED,
                                         const char* value PPROFKIT_UNUSED,
                                         size_t value_size PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_region_begin(pprofkit_region* region PPROFKIT_UNUSED,
                                          const char* name PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_region_begin_n(pprofkit_region* region PPROFKIT_UNUSED,
                                            const char* name PPROFKIT_UNUSED,
                                            size_t name_size PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_region_end(pprofkit_region* region PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_task_begin(pprofkit_task* task PPROFKIT_UNUSED,
                                        const char* name PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_task_begin_n(pprofkit_task* task PPROFKIT_UNUSED,
                                          const char* name PPROFKIT_UNUSED,
                                          size_t name_size PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY pprofkit_cost pprofkit_task_cost(const pprofkit_task* task PPROFKIT_UNUSED) {
  pprofkit_cost none = {0, 0, 0, 0};
  return none;
}
PPROFKIT_EMPTY void pprofkit_task_end(pprofkit_task* task PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_context_capture(pprofkit_context* context PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_context_copy(pprofkit_context* to PPROFKIT_UNUSED,
                                          const pprofkit_context* from PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_context_release(pprofkit_context* context PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_adoption_begin(pprofkit_adoption* adoption PPROFKIT_UNUSED,
                                            const pprofkit_context* context PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_adoption_end(pprofkit_adoption* adoption PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_fiber_create(pprofkit_fiber* fiber PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_switch_to(pprofkit_fiber* fiber PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_fiber_destroy(pprofkit_fiber* fiber PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_coroutine_begin(pprofkit_coroutine* coroutine PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_coroutine_suspend(pprofkit_coroutine* coroutine PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_coroutine_resume(pprofkit_coroutine* coroutine PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_coroutine_end(pprofkit_coroutine* coroutine PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_allocated(const char* pool PPROFKIT_UNUSED, const void* pointer PPROFKIT_UNUSED,
                                       size_t size PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_allocated_n(const char* pool PPROFKIT_UNUSED, size_t pool_size PPROFKIT_UNUSED,
                                         const void* pointer PPROFKIT_UNUSED, size_t size PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_freed(const char* pool PPROFKIT_UNUSED, const void* pointer PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_counter(const char* name PPROFKIT_UNUSED, double value PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_counter_n(const char* name PPROFKIT_UNUSED, size_t name_size PPROFKIT_UNUSED,
                                       double value PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_log(const char* message PPROFKIT_UNUSED) {}
PPROFKIT_EMPTY void pprofkit_log_n(const char* message PPROFKIT_UNUSED, size_t message_size PPROFKIT_UNUSED) {
}

#undef PPROFKIT_EMPTY
#undef PPROFKIT_UNUSED

#endif
