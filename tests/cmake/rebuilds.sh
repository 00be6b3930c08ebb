# shellcheck shell=bash disable=SC2154
# What a change costs, and what a wrong choice of functions says.

# Builds a target and prints the names of the objects that it compiled.
recompiled_by() {
  touch marker
  build "$1"
  find build/pprof/_twin/CMakeFiles/app.dir -name '*.o' -newer marker -printf '%f\n' | sort | xargs
}

only_what_is_affected_is_rebuilt() {
  project C <<<'add_executable(app main.c one.c two.c)'
  echo '#define ONE 1' >src/one.h
  printf '#include "one.h"\nint one(void) { return ONE; }\n' >src/one.c
  echo 'int two(void) { return 2; }' >src/two.c
  printf '#include <stdio.h>\nint one(void), two(void);\nint main(void) { printf("sum=%%d\\n", one() + two()); }\n' \
    >src/main.c
  configure -G "$1" -DPROFILING_FUNCTIONS=one
  equal "$(recompiled_by pprof-trace)" "main.c.o one.c.o two.c.o"

  echo '#define ONE 10' >src/one.h
  equal "$(recompiled_by pprof-trace)" one.c.o
  says sum=12

  configure "-DPROFILING_FUNCTIONS=one;two"
  equal "$(recompiled_by pprof-trace)" two.c.o
  never_says "Configuring the twin"
  equal "$(hits app/trace one) $(hits app/trace two)" "1 1"

  configure -DPROFILING_FUNCTIONS=two
  equal "$(recompiled_by pprof-trace)" one.c.o
  equal "$(hits app/trace one) $(hits app/trace two)" "null 1"

  holds -z "$(recompiled_by prep-pprof-mem)"
  holds ! build/pprof/_twin/app -nt marker

  printf 'add_executable(added work.c)\nprofiling_add(added)\n' >>src/CMakeLists.txt
  configure -UPROFILING_FUNCTIONS
  build pprof-cpu
  says burn
}

test_only_what_is_affected_is_rebuilt_by_make() { only_what_is_affected_is_rebuilt "Unix Makefiles"; }
test_only_what_is_affected_is_rebuilt_by_ninja() { only_what_is_affected_is_rebuilt Ninja; }

test_removing_the_results_folder_is_safe() {
  project C <<<'add_executable(app work.c)'
  configure
  build pprof-cpu
  rm -r build/pprof
  build pprof-cpu
  says burn
}

test_a_pattern_or_label_that_cannot_work_is_an_error() {
  project C <<<'add_executable(app work.c)'
  configure -G Ninja -DPROFILING_FUNCTIONS=alocate
  build_fails pprof-cpu
  says alocate
  says allocate
  holds ! -e build/pprof/app

  configure -UPROFILING_FUNCTIONS "-DPROFILING_LABEL=allocate;size;kilobytes"
  build_fails pprof-cpu
  says kilobytes
  configure "-DPROFILING_LABEL=allocate;size;megabytes"
  build pprof-cpu
  equal "$(hits app/cpu allocate label)" 1
}

test_skipped_functions_are_in_the_summary_and_the_run() {
  project CXX <<<'add_executable(app main.cpp)
                  profiling_add(app FUNCTIONS "math::*")'
  write src/main.cpp <<'END'
namespace math {
constexpr int fixed() { return 0; }
int plain() { return fixed(); }
}
int main() { return math::plain(); }
END
  configure -G Ninja
  build pprof-trace
  says math::fixed
  says constexpr
  equal "$(run_field app/trace '.skipped[] | "\(.name):\(.line)"')" math::fixed:2
}
