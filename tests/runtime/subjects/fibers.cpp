// Fibers of the C library, fibers that pprofkit has to be told of, and coroutines that are followed by hand.

#include <dlfcn.h>
#include <pthread.h>
#include <ucontext.h>

#include <coroutine>
#include <csetjmp>
#include <optional>

#include <pprofkit/pprofkit.hpp>

#include "allocate.hpp"

using pprofkit::Label;
using pprofkit::Region;
using pprofkit::Task;

namespace {

ucontext_t home;
ucontext_t fibers[2];
char stacks[2][128 << 10];

void make_fiber(int index, void (*function)()) {
  getcontext(&fibers[index]);
  fibers[index].uc_stack = {.ss_sp = stacks[index], .ss_size = sizeof stacks[index]};
  fibers[index].uc_link = &home;
  makecontext(&fibers[index], function, 0);
}

template <class Function>
void on_another_thread(Function function) {
  const pprofkit::Adoption nothing{pprofkit::Context{}};
  pthread_t thread;
  const auto run = [](void* argument) -> void* {
    const Label label{"on", "worker"};
    (*static_cast<Function*>(argument))();
    allocate(64);
    return nullptr;
  };
  pthread_create(&thread, nullptr, run, &function);
  pthread_join(thread, nullptr);
}

// These are all that differs between the ways to switch.
int (*swap)(ucontext_t*, const ucontext_t*) = swapcontext;
std::optional<pprofkit::Fiber> named[2];

void resume(int index) {
  if (named[index]) {
    pprofkit::switch_to(*named[index]);
  }
  swap(&home, &fibers[index]);
}

void yield(int index) {
  if (named[index]) {
    pprofkit::switch_to(nullptr);
  }
  swap(&fibers[index], &home);
}

template <int Index>
void serve() {
  {
    const Label label{"fiber", Index};
    const Task task{Index == 0 ? "first" : "second"};
    const Region region{Index == 0 ? "one" : "two"};
    allocate(1 << Index);
    yield(Index);
    allocate(4 << Index);
  }
  allocate(16);
  if (named[Index]) {
    pprofkit::switch_to(nullptr);
  }
  if (Index == 1) {
    setcontext(&home);
  }
}

int take_turns(char** arguments) {
  {
    const Label label{"pool", "main"};
    if (arguments[0] != nullptr) {
      // The C library's own function is a switch that pprofkit cannot see.
      swap = reinterpret_cast<decltype(swap)>(dlsym(dlopen("libc.so.6", RTLD_LAZY), "swapcontext"));
    }
    if (arguments[0] != nullptr && strcmp(arguments[0], "named") == 0) {
      named[0].emplace();
      named[1].emplace();
    }
    make_fiber(0, serve<0>);
    make_fiber(1, serve<1>);
    resume(0);
    resume(1);
    allocate(32);
  }
  on_another_thread([] { resume(0); });
  resume(1);
  allocate(128);
  return 0;
}

// The fiber never ends, and was started inside a task.
int outlive_task(char**) {
  make_fiber(0, [] {
    for (;;) {
      allocate(1);
      yield(0);
    }
  });
  {
    const Task task{"starter"};
    resume(0);
    resume(0);
  }
  resume(0);
  return 0;
}

// As QEMU's coroutines do.
int leave_by_longjmp(char**) {
  static std::jmp_buf back;
  make_fiber(0, [] { _longjmp(back, 1); });
  {
    const Label label{"pool", "main"};
    const Task task{"starter"};
    if (_setjmp(back) == 0) {
      resume(0);
    }
    allocate(1);
  }
  allocate(2);
  return 0;
}

struct Job {
  struct promise_type {
    Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

Job followed(const char* name, int megabytes) {
  pprofkit::Coroutine coroutine;
  const Task task{name};
  allocate(megabytes);
  {
    const pprofkit::Suspension suspension{coroutine};
    co_await std::suspend_always{};
  }
  allocate(8 * megabytes);
}

int by_hand(char**) {
  const Job jobs[] = {followed("first", 1), followed("second", 2), followed("destroyed", 4)};
  allocate(32);
  on_another_thread([&] { jobs[0].handle.resume(); });
  jobs[1].handle.resume();
  jobs[2].handle.destroy();
  allocate(128);
  return 0;
}

template <class Held, class... Arguments>
Job careless(Arguments... arguments) {
  const Held held{arguments...};
  co_await std::suspend_always{};
}

int misuse(char** arguments) {
  const bool holds_task = strcmp(arguments[0], "task") == 0;
  const Job first = holds_task ? careless<Task>("first") : careless<Label>("job", "first");
  const Job second = holds_task ? careless<Task>("second") : careless<Label>("job", "second");
  first.handle.resume();
  second.handle.resume();
  return 0;
}

}  // namespace

int main(int, char** arguments) {
  static constexpr Scenario scenarios[] = {{"take_turns", take_turns},
                                           {"outlive_task", outlive_task},
                                           {"leave_by_longjmp", leave_by_longjmp},
                                           {"by_hand", by_hand},
                                           {"misuse", misuse}};
  return RUN_SCENARIO(scenarios, arguments);
}
