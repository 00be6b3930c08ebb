// A small library of coroutines, of the usual kinds.
#pragma once

#include <coroutine>
#include <cstdlib>
#include <exception>
#include <utility>

inline __attribute__((noinline)) int allocate(int megabytes) {
  void* block = std::malloc(megabytes * 1'000'000UL);
  asm volatile("" : : "r"(block) : "memory");
  std::free(block);
  return megabytes;
}

// It starts when it is awaited, and passes control both ways by symmetric transfer.
struct Lazy {
  struct promise_type {
    struct Final : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().waiter;
      }
    };

    // An aggregate would be initialised from the coroutine's parameters.
    promise_type() = default;

    Lazy get_return_object() { return Lazy(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    Final final_suspend() noexcept { return {}; }
    void return_value(int result) { value = result; }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> waiter = std::noop_coroutine();
    std::exception_ptr error;
    int value = 0;
  };

  struct Awaiter : std::suspend_always {
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) const {
      handle.promise().waiter = waiter;
      return handle;
    }
    int await_resume() const {
      if (handle.promise().error) {
        std::rethrow_exception(handle.promise().error);
      }
      return handle.promise().value;
    }

    std::coroutine_handle<promise_type> handle;
  };

  explicit Lazy(std::coroutine_handle<promise_type> own) : handle(own) {}
  Lazy(const Lazy&) = delete;
  ~Lazy() { handle.destroy(); }

  Awaiter operator co_await() const { return {{}, handle}; }

  std::coroutine_handle<promise_type> handle;
};

template <class Value>
struct Generator {
  struct promise_type {
    Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(const Value& next) {
      value = &next;
      return {};
    }
    void return_void() {}
    void unhandled_exception() {}
    void await_transform() = delete;

    const Value* value = nullptr;
  };

  ~Generator() { handle.destroy(); }

  const Value* next() const {
    handle.resume();
    return handle.done() ? nullptr : handle.promise().value;
  }

  std::coroutine_handle<promise_type> handle;
};

// Leaves the coroutine's handle for someone to resume.
struct Pause : std::suspend_always {
  explicit Pause(std::coroutine_handle<>& place) : slot(&place) {}
  void await_suspend(std::coroutine_handle<> self) const { *slot = self; }

  std::coroutine_handle<>* slot;
};
