# shellcheck shell=bash disable=SC2154,SC2016
# Allocators, pools and leaks.

# total NAME/MODE OPTION...: the sum of what a report shows.
total() {
  "$pprofkit" report --folded "${@:2}" "build/pprof/$1" | awk '{ sum += $NF } END { print sum + 0 }'
}

test_an_allocator_that_is_built_in_is_counted() {
  project C <<<'add_executable(app work.c)
                target_link_libraries(app libjemalloc_pic.a m)
                profiling_add(app RECORD_ARGS --heap-interval exact)'
  configure -DCMAKE_EXE_LINKER_FLAGS=-s
  build pprof-mem
  never_says warning
  equal "$(total app/mem --alloc_space --focus '^allocate$')" $((20 << 20))
  succeeds nm --defined-only build/pprof/_twin/app
  says " T mallctl"
}

test_pools_are_named_by_keywords() {
  project C <<'END'
add_executable(app pool.c)
profiling_add(app RECORD_ARGS --heap-interval exact
  ALLOCATOR take size  take_many "count * size"
  DEALLOCATOR give block)
END
  write src/pool.c <<'END'
static char memory[4096], *next = memory;
void* take(int size) { return (next += size) - size; }
void* take_many(int count, int size) { return take(count * size); }
void give(void* block) { (void)block; }
int main(void) {
  give(take(100));
  return take_many(3, 200) == 0;
}
END
  configure -G Ninja
  build pprof-mem pprof-cpu
  equal "$(total app/mem --alloc_space --tagfocus 'pool=^take$')" 100
  equal "$(total app/mem --inuse_space --tagfocus 'pool=take')" 600
  equal "$(hits app/mem give deallocator)" 1
  equal "$(hits app/cpu give deallocator)" null

  configure "-DPROFILING_ALLOCATOR=give;1"
  build_fails pprof-mem
  says "it returns void, which is not a pointer"
}

test_leaks_are_listed_and_fail_a_test_until_they_are_suppressed() {
  project C <<'END'
enable_testing()
add_executable(app leaky.c)
profiling_add(app SUPPRESSIONS known.supp)
profiling_add_test(NAME no_leaks MODE leaks)
END
  write src/leaky.c <<'END'
#include <stdlib.h>
void* volatile held;
__attribute__((noinline)) void forget(void) {
  for (int count = 0; count < 50; ++count) {
    held = malloc(1000);
  }
  held = 0;
}
int main(void) {
  forget();
  held = malloc(77);
  return 0;
}
END
  configure -G Ninja
  build_fails pprof-leaks
  says "$PWD/src/known.supp"

  echo "leak:something_else" >src/known.supp
  build pprof-viz-leaks
  says forget
  says "$PWD/build/pprof/app/leaks/report.html"
  equal "$(total app/leaks --sample_index leaked_space)" 50000
  holds ! -e build/pprof/app/mem
  fails ctest --test-dir build --verbose
  says forget
  says "app leaks"

  echo "leak:forget" >>src/known.supp
  succeeds ctest --test-dir build --verbose
  says Passed

  # A server that the signal kills has had no check, although being stopped is no failure.
  echo 'int pause(void); int main(void) { return pause(); }' >src/leaky.c
  configure -DPROFILING_DURATION=1
  fails ctest --test-dir build --verbose
  says "the leaks of app could not be checked"
}
