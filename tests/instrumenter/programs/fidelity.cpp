#include <cstdio>

#include "coroutines.hpp"

struct Noisy {
  explicit Noisy(int number) : value(number) { std::printf("make %d\n", value); }
  Noisy(const Noisy& other) : value(other.value) { std::printf("copy %d\n", value); }
  Noisy(Noisy&& other) noexcept : value(other.value) { std::printf("move %d\n", value); }
  ~Noisy() { std::printf("end %d\n", value); }
  int get() const { return value; }

  int value;
};

struct Ready : Noisy {
  using Noisy::Noisy;
  static bool await_ready() { return false; }
  static bool await_suspend(std::coroutine_handle<>) { return false; }
  int await_resume() { return value++; }
};

struct Pinned : Ready {
  using Ready::Ready;
  Pinned(Pinned&&) = delete;
  Noisy await_resume() { return Noisy(value + 1); }
};

struct Aggregate {
  static bool await_ready() { return true; }
  void await_suspend(std::coroutine_handle<>) const {}
  int await_resume() const { return member.value; }

  Noisy member;
};

struct Lends : std::suspend_never {
  Noisy&& await_resume() { return std::move(kept); }

  Noisy kept{40};
};

struct ByCategory {
  Ready operator co_await() & { return Ready(50); }
  Ready operator co_await() const& { return Ready(51); }
  Ready operator co_await() && { return Ready(52); }
};

namespace units {
struct Seconds {};
}  // namespace units

Ready operator co_await(units::Seconds) {
  return Ready(60);
}

int show(int value) {
  std::printf("value %d\n", value);
  return value;
}

template <int First, int Second>
Ready sum(const Noisy& more) {
  return Ready(First + Second + more.value);
}

Lazy plain() {
  co_await Ready(1);
  Ready named(2);
  Ready* pointer = &named;
  show(co_await named);
  show(co_await *pointer);
  show(co_await pointer[0]);
  show(named.value);
  const Noisy& extended = co_await Pinned(10);
  show(extended.value);
  show((co_await Pinned(12)).get());
  show(co_await sum<10, 5>(Noisy(5)));
  show(co_await Ready(co_await Ready(30)));
  Lends lends;
  Noisy&& lent = co_await lends;
  show(&lent == &lends.kept);
  ByCategory category;
  show(co_await category);
  show(co_await std::as_const(category));
  show(co_await static_cast<ByCategory&&>(category));
  show(co_await units::Seconds{});
  while (co_await named < 7 && named.value > (0)) {
    show(named.value);
  }
  if (named.value == 0 || co_await Ready(70) == 70) {
    show(named.value != 0 ? co_await Ready(71) : co_await Ready(72));
  }
  switch (co_await Ready(73)) {
    case 73:
      show(co_await [](int value) -> Lazy { co_return value; }(74));
  }
  show(co_await Aggregate{Noisy(80)});
  co_return co_await Ready(90);
}

// As Asio's, it takes only the types that it knows.
struct Strict {
  struct promise_type {
    static Strict get_return_object() { return {}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
    static Ready await_transform(int number) { return Ready(number); }
    static Ready await_transform(Ready&) { return Ready(101); }
    static Ready await_transform(Ready&&) { return Ready(102); }
  };
};

template <class Unused>
struct Server {
  static Strict transform();
};

template <class Unused>
inline Strict Server<Unused>::transform() {
  show(co_await 100);
  Ready named(0);
  show(co_await named);
  show(co_await Ready(0));
}

struct Pair {
  int first;
  int second : 4;
};

Generator<Pair> pairs() {
  co_yield {1, 2};
  co_yield Pair{Noisy(3).get(), 4};
}

Generator<int> numbers(Pair pair) {
  co_yield pair.second;
  pair.first == 0 ? co_yield 5 : co_yield pair.first > 0 ? 6 : 7;
}

#define AWAIT(operand) co_await operand

Lazy in_macro() {
  co_return AWAIT(Ready(110));
}

int main() {
  plain().handle.resume();
  Server<void>::transform();
  for (const auto all = pairs(); const Pair* pair = all.next();) {
    for (const auto inner = numbers(*pair); const int* number = inner.next();) {
      show(*number);
    }
  }
  in_macro().handle.resume();
  std::puts("the end");
}
