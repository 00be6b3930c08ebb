# shellcheck shell=bash disable=SC2154,SC2016
# Each prep compares the twin with the normal build.

differences_are_named() {
  mkdir "a földer"
  cd "a földer" || return
  project C <<'END'
add_subdirectory(parts)
add_executable(app work.c)
add_executable(unused show.c)
target_link_libraries(app PRIVATE shared Profiling::api $<$<CONFIG:Debug>:dl>)
target_include_directories(app PRIVATE "${CMAKE_BINARY_DIR}" "$<$<CONFIG:Debug>:${CMAKE_SOURCE_DIR}/checks>")
target_compile_definitions(app PRIVATE "TYPE=$<CONFIG>" "WHERE=\"${CMAKE_BINARY_DIR}\"" "ODD=\"[\"")
if(DIVERGE AND PROFILING_TWIN)
  target_sources(app PRIVATE "parts/empty file.c")
  target_compile_definitions(app PRIVATE LEVEL=hush)
  target_compile_definitions(unused PRIVATE UNSEEN)
  target_link_libraries(app PRIVATE m objects)
elseif(DIVERGE)
  target_compile_options(app PRIVATE -DLEVEL=1)
  target_include_directories(app SYSTEM PRIVATE parts)
  set_source_files_properties(work.c PROPERTIES COMPILE_DEFINITIONS "ONE;TWO")
  target_link_libraries(app PRIVATE archive)
endif()
profiling_add(app)
END
  write src/parts/CMakeLists.txt <<'END'
set(CMAKE_DEBUG_POSTFIX _d)
add_library(shared SHARED "empty file.c")
add_library(archive STATIC "empty file.c")
add_library(objects OBJECT "empty file.c")
END
  touch "src/parts/empty file.c"
  configure -G "$1" -DCMAKE_BUILD_TYPE=Debug -DPROFILING_FLAGS=-DASKED_FOR
  build prep-pprof-cpu
  never_says "pprofkit: warning"

  configure -DDIVERGE=ON
  build prep-pprof-cpu
  says "differs from the normal build"
  never_says hush
  equal "$(sort build/pprof/_twin/profiling/differences.txt)" "$(
    sort <<END
app: only the normal build has the definition ONE
app: only the normal build has the definition TWO
app: only the normal build has the include path $PWD/src/parts
app: only the normal build has the library $PWD/build/parts/libarchive_d.a
app: only the twin has the library -lm
app: only the twin has the objects of objects
app: only the twin has the source $PWD/src/parts/empty file.c
app: the definition LEVEL has another value
END
  )"

  build pprof-cpu
  never_says "Checking whether"
  succeeds run_field app/cpu '.warnings[]'
  says "app: the definition LEVEL has another value"
}

test_differences_are_named_with_make() { differences_are_named "Unix Makefiles"; }
test_differences_are_named_with_ninja() { differences_are_named Ninja; }
test_differences_are_named_with_multi_config() { differences_are_named "Ninja Multi-Config"; }

test_a_plain_project_is_compared_without_configuring_it_again() {
  project C <<'END'
file(GLOB sources work*.c)
add_executable(app ${sources})
set_target_properties(app PROPERTIES UNITY_BUILD ON)
END
  configure -G Ninja -DCMAKE_BUILD_TYPE=Debug
  build prep-pprof-cpu
  never_says "Checking whether"
  never_says "pprofkit: warning"

  # The normal build's glob is out of date. The comparison also says why a twin does not build.
  echo "#error" >src/work_in_progress.c
  rm -r build/pprof
  build_fails prep-pprof-cpu
  says "app: only the twin has the source $PWD/src/work_in_progress.c"
}
