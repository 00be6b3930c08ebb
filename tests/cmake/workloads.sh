# shellcheck shell=bash disable=SC2154,SC2016
# What a workload runs, and what becomes of its results.

test_arguments_folder_environment_and_input_arrive_as_written() {
  project C <<'END'
add_executable(app show.c)
file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/run here")
profiling_add(app
  ARGS "a b" "" "c;d" "[" "\$HOME" "\$(id)" "q\"'\\" "%{3B}" "é" "*" OFF "$<TARGET_FILE_NAME:app>"
  WORKING_DIRECTORY "run here"
  ENVIRONMENT "GREETING=hello; world=1" SHOW_TO=shown
  INPUT_FILE input.txt)
END
  echo "from the file" >src/input.txt
  configure
  build pprof-cpu
  equal "$(cat "build/run here/shown")" "<a b><><c;d><[><\$HOME><\$(id)><q\"'\\><%{3B}><é><*><OFF><app>
folder=$(pwd -P)/build/run here
greeting=hello; world=1
input=from the file"

  PROFILING_ARGS="one 'two words' \"\" a\\ b \$HOME;*" build pprof-cpu
  equal "$(head -n 1 "build/run here/shown")" '<one><two words><><a b><$HOME;*>'
  PROFILING_ARGS="'open" build_fails pprof-cpu
  says "PROFILING_ARGS has a ' that is not closed"

  rm src/input.txt
  build_fails pprof-cpu
  says "the INPUT_FILE input.txt does not exist"
  rm -r "build/run here" "build/pprof/_twin/run here"
  build_fails pprof-cpu
  says "the WORKING_DIRECTORY $PWD/build/run here does not exist"
}

test_generated_inputs_and_named_targets_come_from_the_twin() {
  project C <<'END'
add_executable(app show.c)
add_library(plugin MODULE work.c)
add_custom_target(data COMMAND "${CMAKE_COMMAND}" -E echo generated > data.txt)
profiling_add(app ARGS $<TARGET_FILE:plugin> ENVIRONMENT SHOW_TO=shown DEPENDS data
              INPUT_FILE "${CMAKE_CURRENT_BINARY_DIR}/data.txt")
END
  configure -G Ninja
  build pprof-cpu
  succeeds cat build/shown
  says "<$PWD/build/pprof/_twin/libplugin.so>"
  says input=generated
  holds -s build/pprof/_twin/libplugin.so
}

test_each_workload_enables_only_its_own_probes() {
  project C <<'END'
add_executable(app work.c)
profiling_add(app NAME burning FUNCTIONS burn)
profiling_add(app NAME allocating FUNCTIONS allocate)
profiling_add(app NAME partly DURING allocate)
END
  configure -G Ninja
  build pprof-trace pprof-trace-allocating pprof-cpu-partly
  equal "$(run_field burning/trace '[.probes[] | "\(.name)=\(.hits)"] | sort | join(" ")')" "burn=3 main=1"
  equal "$(run_field allocating/trace '[.probes[] | "\(.name)=\(.hits)"] | sort | join(" ")')" "allocate=1 main=1"
  report partly/cpu --folded
  never_says burn

  configure -DPROFILING_NAME=allocating -DPROFILING_ARGS=3
  build pprof-mem
  equal "$(run_field allocating/mem '.command[1]')" 3
}

test_a_failing_workload_gives_its_status_and_keeps_its_profile() {
  project C <<<'add_executable(app work.c)'
  configure
  PROFILING_ARGS="1 42" build_fails pprof-viz-cpu
  says "app failed with status 42"
  says "Error 42"
  holds -s build/pprof/app/cpu/report.html
  equal "$(run_field app/cpu .exit_code)" 42
  report app/cpu --text
  says burn
}

test_the_run_before_is_kept_and_a_run_that_never_starts_loses_nothing() {
  project C <<<'add_executable(app work.c)'
  configure -G Ninja
  PROFILING_ARGS=1 build pprof-mem
  echo mine >build/pprof/app/mem/notes.txt
  PROFILING_ARGS=2 build pprof-mem
  PROFILING_ARGS=3 build pprof-mem
  equal "$(run_field app/mem '.command[1]') $(run_field app/mem/previous '.command[1]')" "3 2"
  holds -s build/pprof/app/mem/previous/mem.pprof
  holds -s build/pprof/app/mem/notes.txt
  equal "$(jq -r '.command[1]' build/pprof/app/mem/history/*/run.json)" 1

  local before
  before=$(fingerprint build/pprof/app/mem)
  configure -DPROFILING_RECORD_ARGS=--no-such-option
  build_fails pprof-mem
  says "nothing was recorded"
  equal "$(fingerprint build/pprof/app/mem)" "$before"
}

test_the_last_run_opens_without_building_or_running() {
  project C <<<'add_executable(app work.c)'
  configure -G Ninja
  build_fails pprof-open-cpu
  says "There is no cpu run of app to open"
  build pprof-cpu

  local before
  before=$(fingerprint build/pprof/app)
  echo 'this does not compile' >>src/work.c
  build pprof-open-cpu
  says "$PWD/build/pprof/app/cpu/report.html"
  equal "$(fingerprint build/pprof/app)" "$before"
}

test_a_run_that_was_cut_off_before_it_was_filed_is_kept() {
  project C <<<'add_executable(app work.c)'
  configure -G Ninja
  PROFILING_ARGS=1 build pprof-mem
  mv build/pprof/app/mem build/pprof/app/.mem.new
  PROFILING_ARGS=2 build pprof-mem
  equal "$(run_field app/mem '.command[1]') $(run_field app/mem/previous '.command[1]')" "2 1"
}

test_a_ctest_test_is_a_workload() {
  project C <<'END'
enable_testing()
add_executable(app show.c)
add_test(NAME "shows (c++)" COMMAND app "from test")
add_test(NAME prepare COMMAND "${CMAKE_COMMAND}" -E make_directory made)
add_test(NAME tidy COMMAND "${CMAKE_COMMAND}" -E rename made tidied)
set_tests_properties(prepare PROPERTIES FIXTURES_SETUP folder)
set_tests_properties(tidy PROPERTIES FIXTURES_CLEANUP folder)
set_tests_properties("shows (c++)" PROPERTIES FIXTURES_REQUIRED folder ENVIRONMENT "SHOW_TO=made/shown;GREETING=a"
                     ENVIRONMENT_MODIFICATION GREETING=path_list_append:b)
profiling_add(app TEST "shows (c++)" ARGS more)
profiling_add(TEST missing)
END
  configure -G Ninja
  build pprof-cpu
  succeeds cat build/pprof/_twin/tidied/shown
  says "<from test><more>"
  says greeting=a:b
  holds -s build/pprof/app/cpu/cpu.pprof

  build_fails pprof-cpu-missing
  says "there is no test called 'missing'"
  says "shows (c++)"
}

test_the_twin_records_when_run_by_hand() {
  project C <<<'add_executable(app work.c)
                profiling_add(app FUNCTIONS burn)'
  configure -G Ninja
  build prep-pprof-cpu
  PPROFKIT_MODE=cpu,mem PPROFKIT_OUTPUT=build/pprof/by/hand succeeds build/pprof/_twin/app
  eventually test -s build/pprof/by/hand/run.json
  equal "$(hits by/hand burn)" 3
  holds -s build/pprof/by/hand/mem.pprof
}

test_names_from_reports_are_patterns_and_doubtful_ones_are_named_before_the_build() {
  project CXX <<'END'
add_executable(app names.cpp)
profiling_add(app FUNCTIONS "(anonymous namespace)::Row<int>::operator[]" "main::{lambda#2}::operator()"
                            "get(const char*, int)" fixed ${MORE})
END
  write src/names.cpp <<'END'
namespace { template <class T> struct Row { T operator[](int) { return 0; } }; }
constexpr int fixed() { return 0; }
int get(const char*, int) { return 0; }
int get(int) { return 0; }
int main() { return Row<int>()[0] + [] { return get(0); }() + [] { return get("", fixed()); }(); }
END
  configure -DMORE=gett
  build_fails pprof-trace
  sed -i '/Building CXX/,$d' log
  says "skipped fixed: it is constexpr"
  says "FUNCTIONS 'gett' of workload app seems to match no function"

  configure -DMORE=
  build pprof-trace
  equal "$(hits app/trace 'Row::operator[]') $(hits app/trace 'main::(lambda#2)') $(hits app/trace get)" "1 1 1"
}

test_gperftools_records_the_whole_run_or_the_during_functions() {
  project C <<'END'
add_executable(app work.c)
profiling_add(app ENGINE gperftools)
profiling_add(app NAME burning ENGINE gperftools DURING burn)
profiling_add(app NAME allocating ENGINE gperftools DURING allocate)
END
  configure
  build pprof-viz-cpu pprof-viz-mem pprof-cpu-burning pprof-mem-burning pprof-mem-allocating
  equal "$(run_field app/cpu .engine)" gperftools
  holds -s build/pprof/app/mem/report.html
  holds "$(run_field burning/cpu .totals.cpu_samples)" -gt 0
  holds "$(run_field app/mem .totals.allocated_bytes)" -ge $((20 << 20))
  equal "$(run_field allocating/mem .totals.allocated_bytes)" $((20 << 20))
  equal "$(run_field burning/mem .totals.allocated_bytes)" 0
  report app/cpu --text
  says burn

  build_fails pprof-trace
  says "the gperftools engine has no trace mode"
  fails cmake_here -DPROFILING_TASKS=burn
  says "TASKS cannot be used with ENGINE gperftools"
}

test_repeat_adds_runs_up_but_not_those_of_a_server() {
  project C <<<"add_executable(app work.c)
                profiling_add(app REPEAT 3 FUNCTIONS allocate)"
  configure
  build pprof-cpu
  equal "$(run_field app/cpu '.runs | length')" 3
  equal "$(hits app/cpu allocate)" 3
  fails cmake_here -DPROFILING_READY_PORT=8080
  says "REPEAT cannot be used with LOAD or READY_PORT"
}

test_each_test_of_googletest_is_a_task() {
  project CXX <<<"find_package(GTest REQUIRED)
                  add_executable(app tests.cpp)
                  target_link_libraries(app GTest::gtest_main)"
  write src/tests.cpp <<'END'
#include <gtest/gtest.h>
struct Sized : testing::TestWithParam<int> {};
TEST(Plain, HasANameThatIsTooLongToFitInside) { GTEST_SKIP(); }
TEST_P(Sized, Allocates) { delete[] new volatile char[GetParam()]; }
INSTANTIATE_TEST_SUITE_P(Two, Sized, testing::Values(10, 20));
END
  configure
  build pprof-cpu
  equal "$(run_field app/cpu '[.tasks[].name] | sort | join(" ")')" \
    "Plain.HasANameThatIsTooLongToFitInside Two/Sized.Allocates/0 Two/Sized.Allocates/1"
}
