// Coroutines of several kinds, for their symbols alone.
#include <coroutine>

void work();

struct Job {
  struct promise_type {
    Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

void keep(Job job);

namespace shop {

template <typename T>
struct Box {
  Job get() const {
    work();
    co_return;
  }
};

Job serve() {
  keep(Box<int>().get());
  const auto inner = []() -> Job {
    work();
    co_return;
  };
  keep(inner());
  co_return;
}

}  // namespace shop

// gcc 12 cannot compile this.
#ifdef __clang__
extern "C" Job with_c_linkage() {
  work();
  co_return;
}
#endif
