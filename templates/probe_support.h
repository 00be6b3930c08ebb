/* What the inserted macros expand to. It follows pprofkit/probe.h in the header that an edited compilation
 * includes first, so it includes nothing and compiles as C89 and C++98. */

#define PPROFKIT_ATTRIBUTES_ __attribute__((__always_inline__, __artificial__, __no_instrument_function__))

/* Weak and hidden rather than a static local: a C inline function may hold no such static, and in C++ it
 * would be a unique symbol, which stops its library from being unloaded. */
#ifndef PPROFKIT_WITH_MODULES_
#define PPROFKIT_DEFINE_PROBE_ __attribute__((__weak__, __visibility__("hidden"))) struct pprofkit_probe
#else
/* An importer in another library compiles a module's templates, and needs its own copy of their probes. */
#define PPROFKIT_DEFINE_PROBE_ __attribute__((__visibility__("hidden"))) inline struct pprofkit_probe
#endif

#define PPROFKIT_LIVE_ __builtin_expect(__atomic_load_n(&pprofkit_probes_live, __ATOMIC_RELAXED) != 0, 0)

#ifdef __cplusplus
#define PPROFKIT_INLINE_ inline PPROFKIT_ATTRIBUTES_
#else
#define PPROFKIT_INLINE_ extern __inline__ __attribute__((__gnu_inline__)) PPROFKIT_ATTRIBUTES_
#endif

PPROFKIT_INLINE_ void pprofkit_close_(struct pprofkit_guard* guard) {
  if (__builtin_expect(guard->owner != 0, 0)) {
    pprofkit_probe_leave(guard);
  }
}

PPROFKIT_INLINE_ void pprofkit_text_(struct pprofkit_guard* guard, struct pprofkit_probe* probe,
                                     const void* text) {
  pprofkit_probe_enter_text(guard, probe, (const char*)text, -1);
}

PPROFKIT_INLINE_ void pprofkit_bool_(struct pprofkit_guard* guard, struct pprofkit_probe* probe, int value) {
  pprofkit_text_(guard, probe, value ? "true" : "false");
}

#ifdef __cplusplus

namespace pprofkit_inserted {

struct Guard : pprofkit_guard {
  PPROFKIT_INLINE_ Guard() { owner = 0; }
  PPROFKIT_INLINE_ ~Guard() { pprofkit_close_(this); }
};

template <bool>
struct Flag {};

/* A label must be text, an integer, an enumeration or a bool. */
template <class Integer>
void enter_value(Guard* guard, pprofkit_probe* probe, Integer value, Flag<false>, Flag<false>) {
  if (Integer(-1) % 2 < 0) {
    pprofkit_probe_enter_signed(guard, probe, static_cast<long>(value));
  } else {
    pprofkit_probe_enter_unsigned(guard, probe, static_cast<unsigned long>(value));
  }
}

template <class Enumeration>
void enter_value(Guard* guard, pprofkit_probe* probe, Enumeration value, Flag<true>, Flag<false>) {
  pprofkit_probe_enter_signed(guard, probe, static_cast<long>(value));
}

template <class Text>
void enter_value(Guard* guard, pprofkit_probe* probe, const Text& value, Flag<false>, Flag<true>) {
  const char* text = value.size() == 0 ? "" : value.data();
  pprofkit_probe_enter_text(guard, probe, text, static_cast<long>(value.size()));
}

template <class Value>
void enter_label(Guard* guard, pprofkit_probe* probe, const Value& value) {
  pprofkit_inserted::enter_value(guard, probe, value, Flag<__is_enum(Value)>(), Flag<__is_class(Value)>());
}

inline void enter_label(Guard* guard, pprofkit_probe* probe, const char* text) {
  pprofkit_text_(guard, probe, text);
}

inline void enter_label(Guard* guard, pprofkit_probe* probe, char* text) {
  pprofkit_text_(guard, probe, text);
}

inline void enter_label(Guard* guard, pprofkit_probe* probe, const unsigned char* text) {
  pprofkit_text_(guard, probe, text);
}

inline void enter_label(Guard* guard, pprofkit_probe* probe, unsigned char* text) {
  pprofkit_text_(guard, probe, text);
}

/* Takes only a bool itself, not whatever converts to one. */
template <>
inline void enter_label<bool>(Guard* guard, pprofkit_probe* probe, const bool& value) {
  pprofkit_bool_(guard, probe, value);
}

}  // namespace pprofkit_inserted

#define PPROFKIT_OPEN_(guard, condition, enter) \
  ::pprofkit_inserted::Guard guard;             \
  if (PPROFKIT_LIVE_ && (condition)) {          \
    enter;                                      \
  }

#define PPROFKIT_VALUE_(guard, probe, value) ::pprofkit_inserted::enter_label(guard, probe, value)

#else

/* Two declarations, because C89 allows no statement before the function's own. */
#define PPROFKIT_OPEN_(guard, condition, enter)                              \
  struct pprofkit_guard guard __attribute__((__cleanup__(pprofkit_close_))); \
  int guard##_entered __attribute__((__unused__)) =                          \
      (guard.owner = 0, PPROFKIT_LIVE_ && (condition) && (enter, 1));

/* The remainder refuses, at compile time, whatever is neither text nor an integer. */
/* clang-format off */
#define PPROFKIT_VALUE_(guard, probe, value)                                                       \
  ((void)sizeof(__extension__ _Generic(value, char*: 0, const char*: 0, unsigned char*: 0,         \
                                       const unsigned char*: 0, default: value) % 2),              \
   __extension__ _Generic(value, char*: pprofkit_text_, const char*: pprofkit_text_,               \
                          unsigned char*: pprofkit_text_, const unsigned char*: pprofkit_text_,    \
                          _Bool: pprofkit_bool_, unsigned long: pprofkit_probe_enter_unsigned,     \
                          unsigned long long: pprofkit_probe_enter_unsigned,                       \
                          default: pprofkit_probe_enter_signed)(guard, probe, value))
/* clang-format on */

#endif

#if defined(__cplusplus) && defined(__EXCEPTIONS)
#define PPROFKIT_CATCHING_(guard, probe, enter)  \
  try {                                          \
    enter;                                       \
  } catch (...) {                                \
    pprofkit_text_(guard, probe, "(exception)"); \
  }
#else
#define PPROFKIT_CATCHING_(guard, probe, enter) enter
#endif

#define PPROFKIT_ENTER_(guard, probe) PPROFKIT_OPEN_(guard, 1, pprofkit_probe_enter(&guard, &probe))

#define PPROFKIT_ENTER_LABEL_(guard, probe, enter, value) \
  PPROFKIT_OPEN_(guard, pprofkit_probe_enabled(&probe),   \
                 PPROFKIT_CATCHING_(&guard, &probe, enter(&guard, &probe, value)))

#define PPROFKIT_START_(needs_slice)                                                  \
  int pprofkit_started __attribute__((__unused__)) = (pprofkit_main_enter("", 0), 1); \
  PPROFKIT_OPEN_(pprofkit_main_guard, needs_slice,                                    \
                 pprofkit_probe_enter(&pprofkit_main_guard, &pprofkit_main_probe))
