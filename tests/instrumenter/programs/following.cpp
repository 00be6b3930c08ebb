#include <pthread.h>

#include <pprofkit/pprofkit.hpp>

#include "coroutines.hpp"

using Slot = std::coroutine_handle<>;

template <class Number>
Lazy fetch(Slot& slot, Number megabytes) {
  allocate(megabytes);
  co_await Pause(slot);
  co_return 2 * megabytes;
}

Lazy fail(Slot& slot) {
  co_await Pause(slot);
  throw allocate(8);
}

Lazy serve([[maybe_unused]] const char* user, Slot& slot) {
  allocate(co_await fetch(slot, 2 * allocate(1)));
  try {
    co_await fail(slot);
  } catch (int) {
    allocate(16);
  }
  const Lazy named = []() -> Lazy { co_return allocate(32); }();
  co_return co_await named;
}

Lazy hold(Slot& slot) {
  const pprofkit::Task task{"held"};
  allocate(3);
  co_await Pause(slot);
  co_return allocate(3);
}

Lazy stranger() {
  co_return allocate(5);
}

Generator<int> count() {
  const pprofkit::Label label{"on", "generator"};
  const int first = allocate(7);
  co_yield first;
  co_yield allocate(7);
}

void* work(void* slots) {
  const pprofkit::Label label{"on", "worker"};
  for (int index : {0, 1, 3, 1, 0}) {
    static_cast<Slot*>(slots)[index].resume();
  }
  allocate(64);
  return nullptr;
}

int main() {
  Slot slots[4];
  const Lazy jobs[] = {serve("ann", slots[0]), serve("bob", slots[1]), hold(slots[3]), stranger()};
  jobs[0].handle.resume();
  jobs[1].handle.resume();
  serve("gone", slots[2]).handle.resume();
  jobs[2].handle.resume();
  {
    // It starts just after another has suspended, but is not what that one awaits.
    const pprofkit::Label label{"user", "stranger"};
    jobs[3].handle.resume();
  }
  pthread_t thread;
  pthread_create(&thread, nullptr, work, slots);
  pthread_join(thread, nullptr);

  const Generator<int> numbers = count();
  {
    const pprofkit::Task task{"one"};
    numbers.next();
  }
  {
    const pprofkit::Task task{"two"};
    numbers.next();
    allocate(9);
  }
  allocate(128);
}
