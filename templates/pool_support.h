
/* What the probes of ALLOCATOR and DEALLOCATOR expand to. It follows probe_support.h, under the same rules.
 *
 * Inside an allocator, `return` is a macro for `return pprofkit_result =`, which reaches the returns in the
 * project's own macros too. A directive would need a line of its own, so the header stacks up definitions
 * with push_macro, and each flip takes one off: the macro, then no macro, and so on. */
#define PPROFKIT_FLIP_RETURN_ _Pragma("pop_macro(\"return\")")

struct pprofkit_pool_call {
  struct pprofkit_guard guard;
  const char* pool;
  const volatile void* const* block;
  unsigned long size;
};

PPROFKIT_INLINE_ void pprofkit_close_pool_call_(struct pprofkit_pool_call* call) {
  if (__builtin_expect(call->guard.owner != 0, 0)) {
    pprofkit_probe_allocated(&call->guard, call->pool, (const void*)*call->block, call->size);
  }
}

PPROFKIT_INLINE_ void pprofkit_open_pool_call_(struct pprofkit_pool_call* call, struct pprofkit_probe* probe,
                                               const char* pool, const volatile void* const* block,
                                               unsigned long size) {
  call->pool = pool;
  call->block = block;
  call->size = size;
  pprofkit_probe_enter(&call->guard, probe);
}

#define PPROFKIT_POOL_IS_LIVE_(probe) (PPROFKIT_LIVE_ && pprofkit_probe_enabled(&probe))

/* The remainder refuses whatever is no integer. */
#define PPROFKIT_SIZE_(size) ((void)sizeof(size % 2), (unsigned long)size)

#ifdef __cplusplus

namespace pprofkit_inserted {

struct PoolCall : pprofkit_pool_call {
  PPROFKIT_INLINE_ PoolCall() { guard.owner = 0; }
  PPROFKIT_INLINE_ ~PoolCall() { pprofkit_close_pool_call_(this); }
};

struct Null {
  template <class Target>
  operator Target*() const {
    return 0;
  }
};

struct Result {
  struct Unrelated;
  const volatile void* block;

  template <class Target>
  PPROFKIT_INLINE_ Target* operator=(Target* pointer) {
    block = pointer;
    return pointer;
  }

  /* For 0, NULL, nullptr and {}. */
  PPROFKIT_INLINE_ Null operator=(Unrelated*) {
    block = 0;
    return Null();
  }
};

PPROFKIT_INLINE_ const void* address(const volatile void* pointer) {
  return const_cast<const void*>(pointer);
}

}  // namespace pprofkit_inserted

#ifdef __EXCEPTIONS
#define PPROFKIT_UNLESS_THROWING_(statement) \
  try {                                      \
    statement;                               \
  } catch (...) {                            \
  }
#else
#define PPROFKIT_UNLESS_THROWING_(statement) statement;
#endif

#define PPROFKIT_DECLARE_RESULT_ \
  ::pprofkit_inserted::Result pprofkit_result __attribute__((__unused__)) = {0};

#define PPROFKIT_ENTER_ALLOCATOR_(call, probe, pool, size)                                           \
  ::pprofkit_inserted::PoolCall call;                                                                \
  if (PPROFKIT_POOL_IS_LIVE_(probe)) {                                                               \
    PPROFKIT_UNLESS_THROWING_(                                                                       \
        pprofkit_open_pool_call_(&call, &probe, pool, &pprofkit_result.block, PPROFKIT_SIZE_(size))) \
  }

#define PPROFKIT_ENTER_DEALLOCATOR_(call, probe, pool, pointer)                                          \
  if (PPROFKIT_POOL_IS_LIVE_(probe)) {                                                                   \
    PPROFKIT_UNLESS_THROWING_(pprofkit_probe_freed(&probe, pool, ::pprofkit_inserted::address(pointer))) \
  }

#else

/* A void* converts to whatever the function returns. */
#define PPROFKIT_DECLARE_RESULT_ void* pprofkit_result = 0;

#define PPROFKIT_ENTER_ALLOCATOR_(call, probe, pool, size)                                               \
  struct pprofkit_pool_call call __attribute__((__cleanup__(pprofkit_close_pool_call_)));                \
  int call##_entered __attribute__((__unused__)) =                                                       \
      (call.guard.owner = 0,                                                                             \
       PPROFKIT_POOL_IS_LIVE_(probe) &&                                                                  \
           (pprofkit_open_pool_call_(&call, &probe, pool, (const volatile void* const*)&pprofkit_result, \
                                     PPROFKIT_SIZE_(size)),                                              \
            1));

/* C would take an integer for a pointer with only a warning, but refuses to follow one. */
#define PPROFKIT_ENTER_DEALLOCATOR_(call, probe, pool, pointer) \
  int call##_entered __attribute__((__unused__)) =              \
      PPROFKIT_POOL_IS_LIVE_(probe) && (pprofkit_probe_freed(&probe, pool, (const void*)&*pointer), 1);

#endif
