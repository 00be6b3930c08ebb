// The calls that gcc and clang compile parallel regions, barriers and tasks to. OMPT would do for LLVM's
// runtime alone, and a process can have only one such tool, which may be the program's.
//
// Each hook is exported under the versions that the runtimes give it, and never as the default. The loader
// binds a program's calls to those, but a linker and dlsym do not see them. So no program loses its OpenMP
// runtime to --as-needed, or takes us for one.

#include <alloca.h>

#include <algorithm>
#include <cstdarg>

#include "openmp/real_functions.hpp"
#include "openmp/task_bodies.hpp"
#include "openmp/teams.hpp"
#include "openmp/words.hpp"

namespace pprofkit::runtime {
namespace {

struct GnuRegion {
  Word reductions;  // GOMP_parallel_reductions looks for this at the start of a body's data.
  const void* body;
  const Word* data;
  Team team{body};
};

void run_gnu_body(GnuRegion* region) {
  const TeamWork work(region->team);
  call_function(region->body, region->data);
}

template <bool HasReductions = false>
Word start_gnu_region(const OpenMpFunction& function, const void* body, const Word* data, auto... rest) {
  const void* real = find_real_function(function, body);
  GnuRegion region{HasReductions ? *data : 0, body, data};
  return region.team.is_followed() ? call_function(real, &run_gnu_body, &region, rest...)
                                   : call_function(real, body, data, rest...);
}

// A body takes two numbers of its thread, and then each variable that it shares.
struct LlvmRegion {
  const void* body;
  const Word* variables;
  std::size_t count;
  Team team{body};
};

void run_llvm_body(Word global_number, Word number_in_team, LlvmRegion* region) {
  auto* words = static_cast<Word*>(alloca((region->count + least_words) * sizeof(Word)));
  words[0] = global_number;
  words[1] = number_in_team;
  std::copy_n(region->variables, region->count, words + 2);
  const TeamWork work(region->team);
  call_with_words(region->body, words, region->count + 2);
}

void start_llvm_region(const OpenMpFunction& function, Word place, int count, const void* body,
                       std::va_list variables) {
  const void* real = find_real_function(function, body);
  auto* words = static_cast<Word*>(alloca((count + least_words) * sizeof(Word)));
  words[0] = place;
  words[1] = count;
  words[2] = reinterpret_cast<Word>(body);
  for (int index = 0; index < count; ++index) {
    words[3 + index] = va_arg(variables, Word);
  }
  LlvmRegion region{body, words + 3, static_cast<std::size_t>(count)};
  if (region.team.is_followed()) {
    const Word ours[least_words] = {place, 1, reinterpret_cast<Word>(&run_llvm_body),
                                    reinterpret_cast<Word>(&region)};
    call_with_words(real, ours, 4);
  } else {
    call_with_words(real, words, count + 3);
  }
}

Word wait_at_barrier(const OpenMpFunction& function, const void* return_address, auto... arguments) {
  // A body that ends with a barrier may jump to it, and then the return address is ours.
  const void* body = body_of_own_team();
  const bool is_from_body = body != nullptr && module_of(return_address) == module_of(&function);
  const void* real = find_real_function(function, is_from_body ? body : return_address);
  TeamWait wait;
  wait.begin();
  const Word result = call_function(real, arguments...);
  wait.end();
  return result;
}

}  // namespace

// Declares the hook for `name`, and `about_name` beside it.
#define LLVM_HOOK(name, gnu_version, ...)                    \
  constexpr OpenMpFunction about_##name{#name, gnu_version}; \
  asm(".symver openmp_hook_" #name ", " #name "@VERSION");   \
  PPROFKIT_EXPORT Word openmp_hook_##name(__VA_ARGS__)
#define GNU_HOOK(name, version, ...)                        \
  asm(".symver openmp_hook_" #name ", " #name "@" version); \
  LLVM_HOOK(name, version, __VA_ARGS__)

// One shape of hook serves functions with fewer arguments too, since it only reads those that are not there.
// That is why this file is compiled without tail calls, which would write them.
#define GNU_REGION(name, version)                                                                     \
  GNU_HOOK(name, version, const void* body, const Word* data, Word c, Word d, Word e, Word f, Word g, \
           Word h) {                                                                                  \
    return start_gnu_region(about_##name, body, data, c, d, e, f, g, h);                              \
  }
GNU_REGION(GOMP_parallel, "GOMP_4.0")
GNU_REGION(GOMP_parallel_sections, "GOMP_4.0")
GNU_REGION(GOMP_parallel_loop_static, "GOMP_4.0")
GNU_REGION(GOMP_parallel_loop_dynamic, "GOMP_4.0")
GNU_REGION(GOMP_parallel_loop_guided, "GOMP_4.0")
GNU_REGION(GOMP_parallel_loop_runtime, "GOMP_4.0")
GNU_REGION(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5")
GNU_REGION(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5")
GNU_REGION(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0")
GNU_REGION(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0")

GNU_HOOK(GOMP_parallel_reductions, "GOMP_5.0", const void* body, const Word* data, Word threads, Word flags) {
  return start_gnu_region<true>(about_GOMP_parallel_reductions, body, data, threads, flags);
}

#define LLVM_REGION(name)                                                  \
  LLVM_HOOK(name, nullptr, Word place, int count, const void* body, ...) { \
    std::va_list variables;                                                \
    va_start(variables, body);                                             \
    start_llvm_region(about_##name, place, count, body, variables);        \
    va_end(variables);                                                     \
    return 0;                                                              \
  }
LLVM_REGION(__kmpc_fork_call)
LLVM_REGION(__kmpc_fork_teams)

#define GNU_BARRIER(name, version)                                     \
  GNU_HOOK(name, version, void) {                                      \
    return wait_at_barrier(about_##name, __builtin_return_address(0)); \
  }
GNU_BARRIER(GOMP_barrier, "GOMP_1.0")
GNU_BARRIER(GOMP_loop_end, "GOMP_1.0")
GNU_BARRIER(GOMP_sections_end, "GOMP_1.0")
GNU_BARRIER(GOMP_barrier_cancel, "GOMP_4.0")
GNU_BARRIER(GOMP_loop_end_cancel, "GOMP_4.0")
GNU_BARRIER(GOMP_sections_end_cancel, "GOMP_4.0")

#define LLVM_BARRIER(name)                                                                  \
  LLVM_HOOK(name, nullptr, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {        \
    return wait_at_barrier(about_##name, __builtin_return_address(0), a, b, c, d, e, f, g); \
  }
LLVM_BARRIER(__kmpc_barrier)
LLVM_BARRIER(__kmpc_cancel_barrier)
// A large team gathers a reduction at a barrier.
LLVM_BARRIER(__kmpc_reduce)
LLVM_BARRIER(__kmpc_reduce_nowait)
LLVM_BARRIER(__kmpc_end_reduce)

#define GNU_TASK(name, version)                                                                              \
  GNU_HOOK(name, version, const void* body, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,  \
           Word j, Word k) {                                                                                 \
    return call_function(find_real_function(about_##name, body), stand_in_for(body), b, c, d, e, f, g, h, i, \
                         j, k);                                                                              \
  }
GNU_TASK(GOMP_task, "GOMP_2.0")
GNU_TASK(GOMP_taskloop, "GOMP_4.5")
GNU_TASK(GOMP_taskloop_ull, "GOMP_4.5")

LLVM_HOOK(__kmpc_omp_task_alloc, nullptr, Word a, Word b, Word c, Word d, Word e, const void* body) {
  return call_function(find_real_function(about___kmpc_omp_task_alloc, body), a, b, c, d, e,
                       stand_in_for(body));
}

}  // namespace pprofkit::runtime
