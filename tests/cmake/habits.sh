# shellcheck shell=bash disable=SC2154,SC2016
# Habits of real projects that would otherwise spoil a profile, or the normal build, without a word.

test_a_write_into_the_normal_build_is_named() {
  project C <<'END'
add_executable(app work.c)
add_custom_command(TARGET app POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:app> "${CMAKE_SOURCE_DIR}/../build/bin/app")
END
  configure -G Ninja
  build all
  build prep-pprof-cpu
  says "normal build folder were written while the twin was built: $PWD/build/bin/app Unless"
  build all --clean-first
  succeeds cmp build/app build/bin/app
}

test_saving_the_output_among_the_sources_is_not_taken_for_a_write() {
  project C <<'END'
add_executable(app work.c)
add_custom_command(TARGET app POST_BUILD COMMAND "${CMAKE_COMMAND}" -E touch "${CMAKE_SOURCE_DIR}/stamp")
END
  configure
  make -C build prep-pprof-cpu 2>"src/my errors" | tee src/make.log >src/copy.log
  succeeds cat "src/my errors"
  says "while the twin was built: $PWD/src/stamp If"

  make -C build prep-pprof-cpu >src/output 2>&1
  succeeds cat src/output
  says "Built target prep-pprof-cpu"
  never_says warning
}

test_an_ignored_workload_of_a_subproject_gets_a_note() {
  project C <<<'add_subdirectory(inner)'
  write src/inner/CMakeLists.txt <<<'project(inner C)
                                     add_executable(app ../work.c)
                                     profiling_add(app ARGS 3)'
  configure -G Ninja
  says "is ignored, because its folder belongs to another project(). Configure with -DPROFILING_SUBPROJECTS=ON"
  configure -DPROFILING_SUBPROJECTS=ON
  never_says "is ignored"
}

test_arguments_name_the_twins_plugin_and_generated_files() {
  project C <<'END'
add_library(plug MODULE work.c)
add_executable(app show.c)
add_custom_command(TARGET app POST_BUILD COMMAND "${CMAKE_COMMAND}" -E touch data.txt)
profiling_add(app ARGS ${CMAKE_BINARY_DIR}/libplug.so ./libplug.so data.txt app ./CMakeCache.txt
              DEPENDS plug ENVIRONMENT SHOW_TO=shown)
END
  configure -G Ninja
  build plug
  build pprof-cpu
  local twin=$PWD/build/pprof/_twin
  equal "$(head -n 1 build/shown)" "<$twin/libplug.so><$twin/libplug.so><$twin/data.txt><app><./CMakeCache.txt>"
}

test_a_recursive_glob_does_not_find_the_normal_builds_test_programs() {
  project C <<'END'
file(GLOB_RECURSE sources *.c)
list(FILTER sources EXCLUDE REGEX "^${CMAKE_BINARY_DIR}/")
add_executable(app ${sources})
END
  find src -name '*.c' ! -name work.c -delete
  succeeds cmake -S src -B src/build -G Ninja "-DCMAKE_PREFIX_PATH=$prefix"
  succeeds cmake --build src/build --target pprof-cpu
  says burn
  never_says CompilerId
}

test_a_project_that_turns_optimisation_off_is_warned() {
  project C <<'END'
add_library(debug_only STATIC show.c)
target_compile_options(debug_only PRIVATE $<$<CONFIG:Debug>:-O0>)
add_compile_options(-g -O0)
add_library(not_built STATIC show.c)
add_executable(app work.c)
profiling_add(app DEPENDS debug_only)
END
  configure -G Ninja
  build pprof-cpu
  says "unoptimised in the twin: app. Configure with -DPROFILING_FLAGS=-O2"
  configure -DPROFILING_FLAGS=-O2
  build pprof-cpu
  says "work is optimised"
  never_says unoptimised
}

test_the_twin_keeps_its_names_and_unwind_tables() {
  project C <<'END'
add_executable(app work.c)
target_compile_options(app PRIVATE -fno-asynchronous-unwind-tables -fno-unwind-tables)
target_link_options(app PRIVATE -Wl,--gc-sections,-s,-Map,app.map -Wl,-S)
add_custom_command(TARGET app POST_BUILD COMMAND "${CMAKE_STRIP}" $<TARGET_FILE:app>
                                         COMMAND "${CMAKE_STRIP}" -o small $<TARGET_FILE:app> -R .comment)
END
  configure -G Ninja
  build pprof-cpu
  says "linked without -Wl,-s -Wl,-S"
  says burn
  holds -s build/pprof/_twin/app.map
  succeeds cmp build/pprof/_twin/app build/pprof/_twin/small
  succeeds readelf -S build/pprof/_twin/CMakeFiles/app.dir/work.c.o
  says .eh_frame
}
