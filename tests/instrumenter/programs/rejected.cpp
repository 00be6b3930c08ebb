#include "coroutines.hpp"

struct Pinned {
  Pinned() = default;
  Pinned(Pinned&&) = delete;
};

struct Gives : std::suspend_never {
  static Pinned await_resume() { return {}; }
};

int take(Pinned) {
  return 0;
}

Lazy job_plain() {
  co_await std::suspend_never{};
  co_return allocate(1);
}

// Only the compiler's elision can get this value into the parameter.
Lazy job_pinned() {
  co_await std::suspend_always{};
  co_return take(co_await Gives{});
}

int main() {
  const Lazy jobs[] = {job_plain(), job_pinned()};
  for (const Lazy& job : jobs) {
    job.handle.resume();
  }
  allocate(2);
}
