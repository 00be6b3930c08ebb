#include <benchmark/benchmark.h>

namespace {

void parse_lines(benchmark::State& state) {
  while (state.KeepRunning()) {
    for (long line = 0; line < state.range(0); ++line) {
      benchmark::DoNotOptimize(line);
    }
  }
}

BENCHMARK(parse_lines)->Arg(10)->Arg(1000)->MinTime(0.05);

}  // namespace
