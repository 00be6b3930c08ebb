// The cost of each call of the API. `run` runs it with and without a recorder.

#include <dlfcn.h>

#include <array>
#include <mutex>
#include <string>
#include <thread>

#include <benchmark/benchmark.h>
#include <pprofkit/pprofkit.hpp>

#include "runtime/subjects/scoped.hpp"
#include "shared/ticks.hpp"

namespace {

// The least that any traced region can cost.
void two_counter_reads(benchmark::State& state) {
  static thread_local std::array<std::uint64_t, 1024> times;
  std::size_t at = 0;
  for ([[maybe_unused]] auto round : state) {
    times[at++ % times.size()] = pprofkit::shared::read_cycle_counter();
    benchmark::ClobberMemory();
    times[at++ % times.size()] = pprofkit::shared::read_cycle_counter();
  }
  benchmark::DoNotOptimize(times);
}

void scope(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    PROBE(PPROFKIT_PROBE_SCOPE, "scope", "");
    benchmark::ClobberMemory();
  }
}

void region(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    const pprofkit::Region region{"decode"};
  }
}

void constant_label(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    const pprofkit::Label label{"phase", "parsing"};
  }
}

void known_value_label(benchmark::State& state) {
  std::array<std::string, 100> tenants;
  for (std::size_t index = 0; index < tenants.size(); ++index) {
    tenants[index] = "tenant-" + std::to_string(index * index * index) + ".example";
  }
  std::size_t at = 0;
  for ([[maybe_unused]] auto round : state) {
    const pprofkit::Label label{"tenant", tenants[at]};
    at = at + 1 == tenants.size() ? 0 : at + 1;
  }
}

void task(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    const pprofkit::Task task{"GetUser"};
  }
}

// glibc leaves the atomic instructions out until a process has had a second thread.
void mutex(benchmark::State& state) {
  std::thread([] {}).join();
  std::mutex uncontended;
  for ([[maybe_unused]] auto round : state) {
    const std::lock_guard lock(uncontended);
  }
}

// The same, past the runtime.
void bare_mutex(benchmark::State& state) {
  std::thread([] {}).join();
  void* library = dlopen("libc.so.6", RTLD_LAZY);
  auto* const lock = reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(library, "pthread_mutex_lock"));
  auto* const unlock = reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(library, "pthread_mutex_unlock"));
  pthread_mutex_t uncontended = PTHREAD_MUTEX_INITIALIZER;
  for ([[maybe_unused]] auto round : state) {
    lock(&uncontended);
    unlock(&uncontended);
  }
}

void two_clock_reads(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(pprofkit::shared::read_clock(CLOCK_THREAD_CPUTIME_ID));
    benchmark::DoNotOptimize(pprofkit::shared::read_clock(CLOCK_THREAD_CPUTIME_ID));
  }
}

BENCHMARK(two_counter_reads);
BENCHMARK(scope);
BENCHMARK(region);
// Alone in its process, these are the first regions of a thread, which write to fresh pages.
BENCHMARK(region)->Iterations(50'000);
BENCHMARK(constant_label);
BENCHMARK(known_value_label);
BENCHMARK(task);
BENCHMARK(mutex);
BENCHMARK(bare_mutex);
BENCHMARK(two_clock_reads);

}  // namespace

BENCHMARK_MAIN();
