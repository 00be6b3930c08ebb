// Built twice, with two names of one length, so that each loads where the other was.

#include <memory>
#include <stdexcept>
#include <string>

#include "subject.h"

#define NAMED_BURNER(name) BURNER(name)
NAMED_BURNER(PLUGIN_WORK)

extern "C" int64_t plugin_run(int64_t ns) {
  const int64_t used = PLUGIN_WORK(ns);
  keep(&used);
  return used;
}

extern "C" int64_t plugin_sleep(int64_t ns) {
  return usleep(static_cast<useconds_t>(ns / 1000));
}

__attribute__((noinline)) static void throw_from(int depth) {
  const auto owned = std::make_unique<std::string>(100, 'x');
  keep(owned.get());
  if (depth == 0) {
    throw std::runtime_error(*owned);
  }
  throw_from(depth - 1);
}

extern "C" int plugin_throw_and_catch() {
  try {
    throw_from(4);
  } catch (const std::runtime_error&) {
    return 1;
  }
  return 0;
}

extern "C" int plugin_run_out_of_memory() {
  try {
    volatile std::size_t too_much = SIZE_MAX / 4;
    keep(std::unique_ptr<char[]>(new char[too_much]).get());
  } catch (const std::bad_alloc&) {
    return 1;
  }
  return 0;
}
