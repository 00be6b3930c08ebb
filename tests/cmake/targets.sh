# shellcheck shell=bash disable=SC2154,SC2016
# Which targets a project gets, and what they leave behind.

test_one_line_profiles_every_mode_and_leaves_the_normal_build_alone() {
  project C <<<'add_executable(app work.c)'
  configure -DCMAKE_BUILD_TYPE=Debug
  build all
  holds ! -e build/pprof
  local before mode
  before=$(fingerprint src build/app build/CMakeFiles/app.dir build/CMakeCache.txt)

  build prep-pprof-mem
  holds ! -e build/pprof/app
  for mode in cpu mem trace wall; do
    build "pprof-viz-$mode"
    says "work is optimised"
    says "$PWD/build/pprof/app/$mode/report.html"
    holds -s "build/pprof/app/$mode/report.html"
    equal "$(run_field "app/$mode" '.modes | join(",")')" "$mode"
  done
  holds -s build/pprof/app/trace/trace.pftrace
  report app/mem --text
  says allocate
  build pprof-cpu
  says burn

  equal "$(fingerprint src build/app build/CMakeFiles/app.dir build/CMakeCache.txt)" "$before"
  succeeds build/app
  says "work is not optimised"
}

test_variables_profile_a_project_that_is_not_edited() {
  project C </dev/null
  write src/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(sample C)
add_executable(other show.c)
add_executable(app work.c)
set_target_properties(app PROPERTIES OUTPUT_NAME renamed)
END
  configure -G Ninja "-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=$prefix/share/pprofkit/cmake/Profiling.cmake" \
    -DPROFILING_TARGET=app -DPROFILING_NAME=quick "-DPROFILING_ARGS=7;0" "-DPROFILING_FUNCTIONS=burn;*called;allocate" \
    -DPROFILING_EXCLUDE=allocate "-DPROFILING_LABEL=allocate;size;megabytes" -DPROFILING_TASKS=burn \
    "-DPROFILING_RECORD_ARGS=--heap-interval;exact"
  build pprof-mem-quick
  equal "$(run_field quick/mem '.command[1:] | join(" ")')" "7 0"
  equal "$(hits quick/mem burn)" 3
  equal "$(hits quick/mem never_called)" 0
  equal "$(hits quick/mem allocate)" null
  equal "$(run_field quick/mem '.tasks[] | "\(.name) \(.count)"')" "burn 3"
  report quick/mem --text --tagfocus size=7 --unit B
  says "7340032"
}

test_several_executables_and_no_choice_gives_a_list() {
  project C <<<'add_executable(first work.c)
                add_executable(second work.c)'
  configure
  build all
  build_fails pprof-viz-cpu
  says "-DPROFILING_TARGET=<target>"
  says "first second"
  fails cmake_here -DPROFILING_TARGET=third
  says '"third" is not an executable target'
  says "first second"
  configure -DPROFILING_TARGET=second
  build pprof-cpu
  holds -s build/pprof/second/cpu/cpu.pprof
}

test_the_module_can_be_included_before_the_project_and_sees_deferred_targets() {
  project C </dev/null
  write src/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.19)
include("$prefix/share/pprofkit/cmake/Profiling.cmake")
project(sample C)
cmake_language(DEFER CALL add_executable app work.c)
END
  configure -G Ninja
  build pprof-cpu
  says burn
}

test_a_dependency_adds_no_targets_unless_asked() {
  project C <<<'add_executable(tool work.c)
                profiling_add(tool NAME inner)
                profiling_add_test(NAME inner-gate)'
  mv src dependency
  write src/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(parent C)
add_executable(app ../dependency/work.c)
add_subdirectory(../dependency dependency)
END
  configure
  build help
  never_says pprof-

  configure -DPROFILING_SUBPROJECTS=ON
  build help
  says pprof-viz-cpu-inner

  echo 'include(${pprofkit_DIR}/Profiling.cmake)' >>src/CMakeLists.txt
  configure -DPROFILING_SUBPROJECTS=OFF
  build help
  says pprof-viz-cpu-app
  never_says inner
}

test_an_unsupported_system_configures_and_its_targets_say_why() {
  project C <<<'add_executable(app work.c)
                target_link_libraries(app Profiling::api)'
  configure -DCMAKE_SYSTEM_NAME=FreeBSD
  build all
  build_fails pprof-cpu
  says "Profiling is unsupported here: this project is built for FreeBSD"
}

refuses() {
  project C <<<"add_executable(app work.c)
                add_library(library work.c)
                $1"
  fails cmake_here
  says "$2"
}

test_mistakes_are_named_when_configuring() {
  refuses 'profiling_add(library)' '"library" is not an executable target'
  refuses 'profiling_add(app FUNCTION f)' '"FUNCTION" is not a keyword'
  refuses 'profiling_add(app NAME ARGS x)' 'NAME needs a value'
  refuses 'profiling_add(app DURATION)' 'DURATION needs a value'
  refuses 'profiling_add(app NAME ../up)' '"../up" cannot be a NAME'
  refuses 'profiling_add(app NAME _twin)' '"_twin" cannot be a NAME'
  refuses 'profiling_add(app LABEL f key)' 'LABEL takes three values'
  refuses 'profiling_add(app ENVIRONMENT KEY)' 'not of the form NAME=value'
  refuses 'profiling_add(app READY_PORT 70000)' 'must be from 1 to 65535'
  refuses 'profiling_add(app DURATION soon)' 'must be a number of seconds'
  refuses 'profiling_add(app DEPENDS nothing)' '"nothing", which is not a target'
  refuses $'profiling_add(app)\nprofiling_add(app)' 'already a workload called "app"'
  refuses 'profiling_add_test(NAME gate WORKLOAD other)' 'there is no WORKLOAD "other"'
  refuses 'profiling_add_test(NAME gate MODE heap)' 'must be cpu, mem, wall, lock or leaks'
  refuses 'profiling_add_test(NAME gate MODE leaks RUNS 2)' 'so it cannot have RUNS'
  refuses 'profiling_add(app ALLOCATOR f)' 'ALLOCATOR takes pairs of values'
  refuses 'profiling_add(app DEALLOCATOR f p ENGINE gperftools)' 'DEALLOCATOR cannot be used with ENGINE gperftools'
}

# A launcher notes how many compilations are under way. With MEET=2 it waits for a second one to have begun.
count_compilations() {
  write count.sh <<'END'
{
  flock 9
  mkdir "$COUNT_IN/$$"
  ls "$COUNT_IN" | wc -l >&9
} 9>>"$COUNT_IN.seen"
case $* in *part?.c*)
  for turn in $(seq 3000); do
    [ "$(sort -n "$COUNT_IN.seen" | tail -n 1)" -ge "$MEET" ] && break
    sleep 0.1
  done
  sleep 0.2
esac
"$@"
rmdir "$COUNT_IN/$$"
END
  project C <<END
add_executable(app work.c part1.c part2.c part3.c)
set_target_properties(app PROPERTIES C_COMPILER_LAUNCHER "sh;$PWD/count.sh")
END
  touch src/part{1,2,3}.c
  mkdir running
  export COUNT_IN=$PWD/running
}

most_at_once() {
  sort -n running.seen | tail -n 1
}

test_the_twin_shares_the_job_slots_of_make() {
  count_compilations
  configure
  MEET=2 succeeds make -C build -n pprof-cpu
  holds ! -e build/pprof
  MEET=2 succeeds make -C build -j2 prep-pprof-cpu prep-pprof-mem
  never_says jobserver
  equal "$(most_at_once)" 2
}

test_the_twin_follows_the_job_count_of_ninja() {
  count_compilations
  configure -G Ninja
  MEET=1 succeeds ninja -C build -j 1 prep-pprof-cpu
  equal "$(most_at_once)" 1
}

test_on_a_terminal_the_page_is_served_and_the_browser_opened() {
  project C <<<'add_executable(app work.c)'
  configure
  write browser <<END
#!/bin/sh
echo "\$1" >"$PWD/opened"
END
  chmod +x browser
  {
    eventually test -s opened
    echo 'file(DOWNLOAD "${URL}" page.html)' >download.cmake
    no_proxy='*' cmake -DURL="$(cat opened)" -P download.cmake
    printf '\003'
  } | BROWSER=$PWD/browser env --default-signal=INT script -qc "make -C build pprof-viz-cpu" /dev/null \
    >log 2>&1 || true
  succeeds cat opened page.html
  says http://127.0.0.1:
  says "<html"
}
