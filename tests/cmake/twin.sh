# shellcheck shell=bash disable=SC2154,SC2016
# The twin builds whatever the project is like, and touches nothing of the project's.

# features_work GENERATOR gcc|clang: through a preset, a toolchain file and ccache.
features_work() {
  local c=gcc cxx=g++ threads=3
  if [ "$2" = clang ]; then
    c=$(find_clang clang) || fail "clang is not installed"
    cxx=$(find_clang clang++)
    # Its OpenMP library conflicts with other packages, and is often absent.
    "$c" -fopenmp -o openmp "$here/programs/work.c" 2>/dev/null || threads=1
  fi
  cp -r "$here/features" src
  mv src/fetched repository
  make_repository repository
  write src/toolchain.cmake <<<"set(CMAKE_C_COMPILER $c)
                                set(CMAKE_CXX_COMPILER $cxx)"
  write src/CMakePresets.json <<END
{"version": 3, "configurePresets": [{
  "name": "mine", "generator": "$1", "binaryDir": "$PWD/build", "toolchainFile": "toolchain.cmake",
  "cacheVariables": {"CMAKE_PREFIX_PATH": "$prefix", "FETCHED_REPOSITORY": "file://$PWD/repository",
                     "CMAKE_C_COMPILER_LAUNCHER": "ccache", "CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}}]}
END
  export CCACHE_DIR=$PWD/ccache
  succeeds cmake -S src --preset mine "-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=$((threads == 1))"
  # The twin has to manage with what the normal build fetched.
  mv repository gone

  build pprof-trace
  says "threads=$threads sum=1114"
  equal "$(run_field app/trace '[.probes[] | "\(.name)=\(.hits)"] | sort | join(" ")')" \
    "from_dependency=1 from_generator=1 in_parallel=$threads main=1 shapes::cube=1 shapes::square=2 shapes::twice=3 write_source=0"
  holds -z "$(find build/pprof/_twin -name run.json)"
  holds -d ccache
  holds -z "$(find build -name pprof -prune -o \( -name '*.o' -o -name app \) -print)"
}

test_hard_features_with_make_and_gcc() { features_work "Unix Makefiles" gcc; }
test_hard_features_with_make_and_clang() { features_work "Unix Makefiles" clang; }
test_hard_features_with_ninja_and_gcc() { features_work Ninja gcc; }
test_hard_features_with_ninja_and_clang() { features_work Ninja clang; }
test_hard_features_with_multi_config_and_gcc() { features_work "Ninja Multi-Config" gcc; }
test_hard_features_with_multi_config_and_clang() { features_work "Ninja Multi-Config" clang; }

test_strict_and_gcc_only_flags_reach_the_compiler() {
  project C <<'END'
add_executable(app work.c strict.c)
target_compile_options(app PRIVATE -std=c89 -pedantic -Wall -Wextra -Werror -fipa-pta -fno-gnu-unique
                       "@${CMAKE_SOURCE_DIR}/flags.rsp")
profiling_add(app FUNCTIONS burn checked)
END
  echo -DFROM_RESPONSE_FILE=5 >src/flags.rsp
  write src/strict.c <<'END'
#include <assert.h>
#ifndef __STRICT_ANSI__
#error the standard was lost
#endif
/* The parameter is unused under NDEBUG, which the Debug build never sees. */
int checked(int value) {
  assert(value);
  return FROM_RESPONSE_FILE;
}
END
  export CMAKE_NINJA_FORCE_RESPONSE_FILE=1
  configure -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER=gcc
  build all pprof-trace
  equal "$(hits app/trace burn) $(hits app/trace checked)" "3 0"
}

test_outputs_and_configured_files_in_the_source_folder_are_untouched() {
  project C <<'END'
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "$<1:${CMAKE_SOURCE_DIR}/lib>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY_RELWITHDEBINFO "${SHARED_FOLDER}")
set(EXECUTABLE_OUTPUT_PATH "${CMAKE_SOURCE_DIR}/bin")
configure_file(config.h.in "${CMAKE_SOURCE_DIR}/config.h")
configure_file(config.h.in own_config.h)
file(WRITE "${STAMP_FILE}" "${CMAKE_BINARY_DIR}")
add_library(archive STATIC work.c)
add_library(shared SHARED empty.c)
add_executable(app empty.c)
target_link_libraries(app archive shared)
END
  echo '#define BUILT_IN "@CMAKE_BINARY_DIR@"' >src/config.h.in
  echo '#include "config.h"' >src/empty.c
  configure -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo "-DSHARED_FOLDER=$PWD/outside" \
    "-DSTAMP_FILE=$PWD/build/stamp"
  build all
  local before
  before=$(fingerprint src build outside)
  build pprof-cpu
  says burn
  never_says "written while the twin"
  equal "$(fingerprint src build outside)" "$before"
  succeeds grep _twin build/pprof/_twin/own_config.h
  build all
  says "no work to do"
}

test_a_write_that_cannot_be_prevented_is_named() {
  project C <<'END'
file(WRITE "${CMAKE_SOURCE_DIR}/type.h" "${CMAKE_BUILD_TYPE}")
add_executable(app work.c)
add_custom_command(TARGET app POST_BUILD COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:app> "${CMAKE_SOURCE_DIR}/copy")
END
  configure -G Ninja -DCMAKE_BUILD_TYPE=Debug
  build prep-pprof-cpu
  says "written while the twin was built"
  says "$PWD/src/copy"
  says "$PWD/src/type.h"
  never_says "$PWD/src/work.c"
  build all
  equal "$(cat src/type.h)" Debug
}

test_main_can_come_from_a_library_or_a_macro() {
  project C <<'END'
add_library(has_main STATIC work.c)
add_executable(from_library empty.c)
target_link_libraries(from_library PRIVATE has_main)
add_executable(from_macro macro.c)
profiling_add(from_library)
profiling_add(from_macro)
END
  touch src/empty.c
  write src/macro.c <<'END'
#define main real_main
#include "work.c"
#undef main
#define DEFINE_MAIN int main(int argc, char** argv) { return real_main(argc, argv); }
DEFINE_MAIN
END
  configure -G Ninja
  local name
  for name in from_library from_macro; do
    build "pprof-cpu-$name"
    says burn
    PPROFKIT_MODE=cpu PPROFKIT_OUTPUT=build/pprof/$name/by-hand succeeds "build/pprof/_twin/$name"
    eventually test -s "build/pprof/$name/by-hand/run.json"
    equal "$(run_field "$name/by-hand" .workload)" "$name"
  done
}

test_file_names_and_lines_are_those_of_the_sources() {
  project CXX <<<'add_executable(app where.cpp)
                  profiling_add(app FUNCTIONS where)'
  write src/where.cpp <<'END'
#include <cstdio>
void where() {
  std::printf("at %s:%d in %s\n", __FILE__, __LINE__, __func__);
}
int main() { where(); }
END
  configure
  build pprof-trace
  says "at $PWD/src/where.cpp:3 in where"
  equal "$(run_field app/trace '.probes[] | select(.name == "where") | "\(.file):\(.line)"')" "$PWD/src/where.cpp:2"

  sed -i 's/__func__/mistake/' src/where.cpp
  build_fails pprof-trace
  says "$PWD/src/where.cpp:3:"
  says mistake
}

test_awkward_paths_and_encodings_change_nothing() {
  mkdir "real földer (1)"
  ln -s "real földer (1)" "línk to it"
  cd "línk to it" || return
  project C <<<'add_executable(app "wörk file.c")
                profiling_add(app FUNCTIONS burn "file:wörk file.c")'
  {
    printf '\357\273\277/* caf\351 */\n'
    cat src/work.c
  } | LC_ALL=C sed 's/$/\r/' >"src/wörk file.c"
  local generator
  for generator in "Unix Makefiles" Ninja; do
    rm -rf build
    configure -G "$generator"
    build pprof-viz-cpu
    says burn
    equal "$(hits app/cpu burn) $(hits app/cpu allocate)" "3 1"
  done
}

test_sources_outside_the_source_folder_and_builds_inside_it_work() {
  project C <<<'add_executable(app ../library/main.c)
                target_include_directories(app PRIVATE ../headers)
                profiling_add(app FUNCTIONS burn)'
  write library/main.c <<<'#include "work.h"'
  write headers/work.h <src/work.c
  ln -s src build
  succeeds cmake -S src -B src "-DCMAKE_PREFIX_PATH=$prefix"
  succeeds make -C src pprof-trace
  never_says "written while the twin"
  equal "$(hits app/trace burn)" 3
}

test_the_build_type_flags_and_cache_of_the_twin_can_be_set() {
  project C <<'END'
add_executable(app show_type.c)
target_compile_definitions(app PRIVATE "TYPE=\"$<CONFIG> ${CHOICE}\"")
END
  write src/show_type.c <<'END'
#include <stdio.h>
#ifndef EXTRA
#define EXTRA 0
#endif
int main(void) { return printf("built as %s %d.\n", TYPE, EXTRA) < 0; }
END
  configure -G Ninja -DCMAKE_BUILD_TYPE=Release -DCHOICE=first
  build pprof-cpu
  says "built as Release first 0."
  configure -UCHOICE -DPROFILING_BUILD_TYPE=Debug "-DPROFILING_FLAGS=-DEXTRA=4 -fno-inline"
  build pprof-cpu
  says "built as Debug 4."
  configure -DCHOICE=normal -DPROFILING_CMAKE_ARGS=-DCHOICE=twin
  build pprof-cpu
  says "built as Debug twin 4."
}

test_the_twin_examines_the_compiler_only_if_it_may_differ() {
  project C <<'END'
add_executable(app work.c)
install(TARGETS app)
file(WRITE "${CMAKE_BINARY_DIR}/seen" "${CMAKE_C_COMPILER_VERSION} ${CMAKE_SIZEOF_VOID_P} ${CMAKE_UNAME}
  ${CMAKE_EXECUTABLE_FORMAT} ${CMAKE_LIBRARY_ARCHITECTURE} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES}")
END
  local twin=$PWD/build/pprof/_twin
  configure -G Ninja
  build prep-pprof-cpu
  fails grep identification "$twin/configure.log"
  succeeds cmp build/seen "$twin/seen"

  configure "-DPROFILING_CMAKE_ARGS=-DCMAKE_C_FLAGS=-isystem$PWD/src"
  build prep-pprof-cpu
  succeeds grep -F "$PWD/src" "$twin/seen"

  rm -r build
  configure -G Ninja "-DCMAKE_C_FLAGS=-isystem $PWD/build"
  build prep-pprof-cpu
  succeeds grep -F "$twin" "$twin/seen"
}

test_stripped_and_static_programs_get_a_twin_with_names() {
  project C <<<'add_executable(app work.c)
                target_link_options(app PRIVATE -static LINKER:--gc-sections)'
  configure -G Ninja -DCMAKE_EXE_LINKER_FLAGS=-s -DCMAKE_SKIP_RPATH=ON
  build pprof-cpu
  says "the twin is linked without -s -static"
  says burn
}

test_the_program_keeps_its_own_allocator() {
  echo 'int main(void) { return 0; }' | cc -x c - -o probe -ljemalloc || fail "jemalloc is not installed"
  project C <<<'add_executable(app work.c)
                target_link_libraries(app -Wl,--as-needed jemalloc)'
  configure -G Ninja
  build pprof-mem
  says allocate
  equal "$(readelf -d build/pprof/_twin/app | grep -o 'lib\(pprofkit\|jemalloc\)' | xargs)" "libpprofkit libjemalloc"
}

test_the_api_is_live_only_in_the_twin_or_beside_the_runtime() {
  project CXX <<'END'
add_executable(app live.cpp)
target_link_libraries(app PRIVATE Profiling::api)
add_executable(production live.cpp)
target_link_libraries(production PRIVATE Profiling::api Profiling::runtime)
profiling_add(app)
END
  write src/live.cpp <<'END'
#include <cstdio>
#include <pprofkit/pprofkit.hpp>
int main() {
  pprofkit::Task task{"one"};
  std::puts(task.cost().valid ? "is live" : "is empty");
}
END
  configure -G Ninja
  build all
  succeeds build/app
  says "is empty"
  succeeds readelf -d build/app
  never_says libpprofkit
  succeeds build/production
  says "is live"
  build pprof-cpu
  says "is live"
}

test_a_launcher_in_the_rule_runs_behind_the_instrumenter() {
  write launcher.sh <<END
echo "\$1" >>"$PWD/launched"
exec "\$@"
END
  project C <<END
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "sh $PWD/launcher.sh")
add_executable(app work.c)
profiling_add(app FUNCTIONS burn)
END
  configure -G Ninja -DCMAKE_C_COMPILER=gcc
  build pprof-trace
  equal "$(hits app/trace burn)" 3
  equal "$(sort -u launched)" "$(command -v gcc)"
}

test_a_project_can_wrap_configure_file_and_force_its_build_type() {
  project C <<'END'
macro(configure_file)
  _configure_file(${ARGV})
endmacro()
set(CMAKE_BUILD_TYPE Debug)
configure_file(work.c copied.c COPYONLY)
add_executable(app "${CMAKE_BINARY_DIR}/copied.c")
END
  configure -G Ninja
  build pprof-cpu
  says "work is optimised"
}

test_packages_in_the_build_folder_are_found_by_the_twin() {
  write build/packages/LocalConfig.cmake <<<'set(local_source work.c)'
  write build/toolchain.cmake <<<'set(CMAKE_SYSTEM_NAME Linux)'
  project C <<<'find_package(Local REQUIRED)
                add_executable(app ${local_source})'
  configure -G Ninja "-DLocal_DIR=$PWD/build/packages" --toolchain "$PWD/build/toolchain.cmake"
  build pprof-cpu
  says burn
}

test_link_time_optimisation_keeps_main_and_the_probes() {
  project C <<<'add_executable(app work.c)
                profiling_add(app FUNCTIONS burn)'
  configure -G Ninja -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
  build pprof-cpu
  equal "$(hits app/cpu burn)" 3
}
