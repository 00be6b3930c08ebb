// Nanoseconds a frame for a warm walk: ours, libgcc's and libunwind's, on the same stack.

#include <dlfcn.h>
#include <unwind.h>

#include <benchmark/benchmark.h>

#include "unwind/walk.hpp"

namespace pprofkit::runtime {
namespace {

using Walk = std::size_t();

shared::Frame frames[shared::max_frames];

std::size_t walk_ours() {
  constexpr std::size_t stack_size = 1 << 20;
  Registers start{};
  read_own_registers(start);
  const std::size_t count =
      walk_stack(start, {reinterpret_cast<Address>(__libc_stack_end) - stack_size, stack_size}, frames)
          .size();
  benchmark::ClobberMemory();
  return count;
}

std::size_t walk_libgcc() {
  std::size_t count = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        frames[(*static_cast<std::size_t*>(argument))++] = _Unwind_GetIP(context);
        return _URC_NO_REASON;
      },
      &count);
  return count;
}

// Its headers are in a package that conflicts with libc++'s.
std::size_t walk_libunwind() {
  static void* const library = dlopen("libunwind.so.8", RTLD_NOW);
  static const auto backtrace =
      reinterpret_cast<int (*)(void*, int)>(library != nullptr ? dlsym(library, "unw_backtrace") : nullptr);
  return backtrace != nullptr ? backtrace(frames, shared::max_frames) : 0;
}

// Each frame is another function, of another size. The harness adds about ten, in three files.
template <int Depth>
__attribute__((noinline)) void descend(benchmark::State& state, Walk* walk) {
  char frame[16 * Depth + 1] = {};
  benchmark::DoNotOptimize(frame);
  if constexpr (Depth > 0) {
    descend<Depth - 1>(state, walk);
  } else {
    std::size_t count = 0;
    for ([[maybe_unused]] auto round : state) {
      count += walk();
    }
    state.counters["a_frame"] = {static_cast<double>(count),
                                 benchmark::Counter::kIsRate | benchmark::Counter::kInvert};
  }
  benchmark::ClobberMemory();
}

void walks(benchmark::State& state, Walk* walk) {
  prepare_walks();
  descend<30>(state, walk);
}

BENCHMARK_CAPTURE(walks, ours, walk_ours);
BENCHMARK_CAPTURE(walks, libgcc, walk_libgcc);
BENCHMARK_CAPTURE(walks, libunwind, walk_libunwind);

}  // namespace
}  // namespace pprofkit::runtime

BENCHMARK_MAIN();
