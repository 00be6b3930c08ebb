// A Google Benchmark whose iterations take as many milliseconds of CPU as the variable STEP says.

#include <benchmark/benchmark.h>

#include <cstdlib>

#include "subject.h"

namespace {

void step(benchmark::State& state) {
  const std::int64_t ns = std::atoll(std::getenv("STEP")) * MS;
  while (state.KeepRunning()) {
    spin(ns);
  }
}

BENCHMARK(step);

}  // namespace

BENCHMARK_MAIN();
