// pprofkit's API for C++11 and later. Each class acts from its construction to the end of its block, on the
// thread, fiber or coroutine that made it; pprofkit.h has the rules that both languages share.
#ifndef PPROFKIT_PPROFKIT_HPP
#define PPROFKIT_PPROFKIT_HPP

#include <chrono>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "detail/text.hpp"
#include "pprofkit.h"

namespace pprofkit {

// Two names, so that code built both ways can share a program.
#ifdef PPROFKIT_DISABLED
inline namespace disabled {
#else
inline namespace live {
#endif

enum class Mode : unsigned {
  cpu = PPROFKIT_MODE_CPU,
  mem = PPROFKIT_MODE_MEM,
  trace = PPROFKIT_MODE_TRACE,
  wall = PPROFKIT_MODE_WALL,
  lock = PPROFKIT_MODE_LOCK
};

constexpr Mode operator|(Mode left, Mode right) noexcept {
  return static_cast<Mode>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

// Records into a folder. If a recording is already running, it only joins that one.
class Profiler : detail::Pinned {
 public:
  explicit Profiler(Mode mode = Mode::cpu, const char* folder = ".") noexcept
      : recording_(pprofkit_profiler_start(&handle_, static_cast<unsigned>(mode), folder) != 0) {}

  template <class Path, class = decltype(std::declval<const Path&>().c_str())>
  Profiler(Mode mode, const Path& folder) noexcept : Profiler(mode, folder.c_str()) {}

  ~Profiler() { stop(); }

  // Ends the recording early, and returns once the files are written.
  void stop() noexcept {
    pprofkit_profiler_stop(&handle_);
    recording_ = false;
  }

  bool recording() const noexcept { return recording_; }

 private:
  pprofkit_profiler handle_;
  bool recording_;
};

inline void snapshot() noexcept {
  pprofkit_snapshot();
}

class Label : detail::Pinned {
 public:
  Label(detail::Text key, detail::Text value) noexcept {
    pprofkit_label_begin_n(&handle_, key.data, key.size, value.data, value.size);
  }

  template <class Number, class = detail::IfNumber<Number>>
  Label(detail::Text key, Number value) noexcept : Label(key, detail::Digits(value)) {}

  ~Label() { pprofkit_label_end(&handle_); }

 private:
  pprofkit_label handle_;
};

inline void set_state(detail::Text key, detail::Text value) noexcept {
  pprofkit_set_state_n(key.data, key.size, value.data, value.size);
}

inline void set_state(detail::Text key, const char* value) noexcept {
  set_state(key, detail::Text(value ? value : ""));
}

template <class Number, class = detail::IfNumber<Number>>
void set_state(detail::Text key, Number value) noexcept {
  set_state(key, detail::Text(detail::Digits(value)));
}

inline void clear_state(detail::Text key) noexcept {
  set_state(key, "");
}

class Region : detail::Pinned {
 public:
  explicit Region(detail::Text name) noexcept { pprofkit_region_begin_n(&handle_, name.data, name.size); }
  ~Region() { pprofkit_region_end(&handle_); }

 private:
  pprofkit_region handle_;
};

struct Cost {
  std::chrono::nanoseconds cpu;
  std::chrono::nanoseconds wall;
  std::int64_t allocated_bytes;
  bool valid;
};

class Task : detail::Pinned {
 public:
  explicit Task(detail::Text name) noexcept : handle_() {
    pprofkit_task_begin_n(&handle_, name.data, name.size);
  }
  ~Task() { pprofkit_task_end(&handle_); }

  // The cost so far. Any thread may ask.
  Cost cost() const noexcept {
    const pprofkit_cost so_far = pprofkit_task_cost(&handle_);
    return Cost{std::chrono::nanoseconds(so_far.cpu_ns), std::chrono::nanoseconds(so_far.wall_ns),
                so_far.allocated_bytes, so_far.valid != 0};
  }

 private:
  pprofkit_task handle_;
};

// A thread's labels and task as a value. A default Context has neither.
class Context {
 public:
  Context() noexcept : handle_() {}
  Context(const Context& other) noexcept : handle_() { pprofkit_context_copy(&handle_, &other.handle_); }
  Context(Context&& other) noexcept : handle_() { std::swap(handle_, other.handle_); }
  ~Context() { pprofkit_context_release(&handle_); }

  Context& operator=(Context other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  static Context capture() noexcept {
    Context context;
    pprofkit_context_capture(&context.handle_);
    return context;
  }

 private:
  friend class Adoption;
  pprofkit_context handle_;
};

// Gives this thread a context's labels and task instead of its own.
class Adoption : detail::Pinned {
 public:
  explicit Adoption(const Context& context) noexcept { pprofkit_adoption_begin(&handle_, &context.handle_); }
  ~Adoption() { pprofkit_adoption_end(&handle_); }

 private:
  pprofkit_adoption handle_;
};

// The context of a fiber whose library uses neither swapcontext nor Boost.Context.
class Fiber : detail::Pinned {
 public:
  Fiber() noexcept : handle_() { pprofkit_fiber_create(&handle_); }
  ~Fiber() { pprofkit_fiber_destroy(&handle_); }

 private:
  friend void switch_to(Fiber& fiber) noexcept;
  pprofkit_fiber handle_;
};

// Call it just before the library switches to that fiber.
inline void switch_to(Fiber& fiber) noexcept {
  pprofkit_switch_to(&fiber.handle_);
}

// Or to the thread's own stack.
inline void switch_to(std::nullptr_t) noexcept {
  pprofkit_switch_to(nullptr);
}

// The first variable of a coroutine that the instrumenter has not rewritten.
class Coroutine : detail::Pinned {
 public:
  Coroutine() noexcept : handle_() { pprofkit_coroutine_begin(&handle_); }
  ~Coroutine() { pprofkit_coroutine_end(&handle_); }

 private:
  friend class Suspension;
  pprofkit_coroutine handle_;
};

// Takes a coroutine's context off the thread, for a block that holds a co_await or a co_yield.
class Suspension : detail::Pinned {
 public:
  explicit Suspension(Coroutine& coroutine) noexcept : handle_(&coroutine.handle_) {
    pprofkit_coroutine_suspend(handle_);
  }
  ~Suspension() { pprofkit_coroutine_resume(handle_); }

 private:
  pprofkit_coroutine* handle_;
};

template <class Function>
class Bound {
 public:
  explicit Bound(Function function) : function_(std::move(function)), context_(Context::capture()) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const
      -> decltype(std::declval<Function&>()(std::forward<Arguments>(arguments)...)) {
    const Adoption adoption(context_);
    return function_(std::forward<Arguments>(arguments)...);
  }

 private:
  mutable Function function_;  // As in std::function, a const call may run a mutable lambda.
  Context context_;
};

// The function, made to run with the caller's labels and to be charged to the caller's task.
template <class Function>
Bound<typename std::decay<Function>::type> bind(Function&& function) {
  return Bound<typename std::decay<Function>::type>(std::forward<Function>(function));
}

// For a memory pool of your own: after it hands out a block, and before it takes one back.
inline void allocated(detail::Text pool, const void* pointer, std::size_t size) noexcept {
  pprofkit_allocated_n(pool.data, pool.size, pointer, size);
}

inline void freed(detail::Text pool, const void* pointer) noexcept {
  pprofkit_freed(pool.data, pointer);
}

template <class Number>
void counter(detail::Text name, const Number& value) noexcept {
  pprofkit_counter_n(name.data, name.size, static_cast<double>(value));
}

inline void log(detail::Text message) noexcept {
  pprofkit_log_n(message.data, message.size);
}

}  // namespace disabled or live
}  // namespace pprofkit

#endif
