// Boost.Fiber, and Boost.Context by itself. It is a program and also a plugin.

#include <optional>
#include <thread>

#include <boost/context/fiber.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <pprofkit/pprofkit.hpp>

#include "allocate.hpp"

namespace {

using boost::context::fiber;

void serve(const char* name, int megabytes) {
  const pprofkit::Task task{name};
  for (int turn = 0; turn < 3; ++turn) {
    allocate(megabytes);
    boost::this_fiber::yield();
  }
}

fiber start(const char* name) {
  fiber started([name](fiber&& caller) {
    const pprofkit::Task task{name};
    allocate(1);
    caller = std::move(caller).resume();
    allocate(2);
    return std::move(caller);
  });
  return std::move(started).resume();
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int run_fibers() {
  boost::fibers::fiber first(serve, "first", 1);
  std::optional<pprofkit::Label> label(std::in_place, "tenant", "acme");
  boost::fibers::fiber second(serve, "second", 2);
  label.emplace("main", "waiting");
  first.join();
  second.join();
  allocate(4);
  label.reset();

  fiber moved = start("moved");
  std::thread([&] { moved = std::move(moved).resume(); }).join();
  // Boost unwinds its stack with an exception.
  start("destroyed");
  allocate(8);
  return 0;
}

int main() {
  return run_fibers();
}
