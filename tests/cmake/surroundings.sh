# shellcheck shell=bash disable=SC2154,SC2016
# The module changes nothing in a project, and the twin is configured in the normal build's surroundings.

module=$prefix/share/pprofkit/cmake/Profiling.cmake

# unedited_project: like `project C`, but it knows nothing of pprofkit.
unedited_project() {
  project C
  sed -i '/^find_package(pprofkit/d; /^include(Profiling)/d' src/CMakeLists.txt
}

# Writes src/say.c, which prints the text that SAID is defined as.
write_say() {
  write src/say.c <<<'#include <stdio.h>
                      int main(void) { return printf("said <%s>\n", SAID) < 0; }'
}

test_policies_and_variables_stay_as_they_are() {
  write src/main.c <<<'int main(void) { return 0; }'
  write src/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(old C)
if(EXISTS "${CMAKE_SOURCE_DIR}/edited")
  find_package(pprofkit REQUIRED)
  include(Profiling)
endif()
add_executable(app main.c)
foreach(policy CMP0072 CMP0077 CMP0126 CMP0135)
  cmake_policy(GET ${policy} setting)
  file(APPEND "${CMAKE_BINARY_DIR}/policies" "${policy}=${setting}\n")
endforeach()
get_cmake_property(names VARIABLES)
list(FILTER names EXCLUDE REGEX "^(pprofkit_.*|CMAKE_(PROJECT_.*INCLUDES?|MODULE_PATH|.*_DEPRECATED))$")
list(REMOVE_DUPLICATES names)
foreach(name ${names})
  file(APPEND "${CMAKE_BINARY_DIR}/variables" "${name}=${${name}}\n")
endforeach()
END
  configure -G Ninja
  mv build plain
  local way
  for way in "CMAKE_PROJECT_TOP_LEVEL_INCLUDES=$module" "CMAKE_PROJECT_INCLUDE=$module" edited; do
    rm -rf build
    if [ "$way" = edited ]; then
      touch src/edited
      configure -G Ninja
    else
      configure -G Ninja "-D$way"
    fi
    succeeds diff plain/policies build/policies
    succeeds diff -I '^CMAKE_PARENT_LIST_FILE=' plain/variables build/variables
    build prep-pprof-cpu
    succeeds diff plain/policies build/pprof/_twin/policies
  done
}

environment_is_that_of_configure_time() {
  project C <<'END'
include(../outside.txt)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LOCAL REQUIRED local)
add_executable(app say.c)
foreach(name COMPUTED)
  set(computed "$ENV{${name}}")
endforeach()
if(DEFINED ENV{EMPTY})
  set(empty defined)
endif()
target_compile_definitions(app PRIVATE
  "SAID=\"$ENV{FLAVOUR}|$ENV{LATER}|${outside}|${computed}|${empty}|${LOCAL_VERSION}\"")
END
  echo 'set(outside $ENV{OUTSIDE})' >outside.txt
  write_say
  write pc/local.pc <<<$'Name: local\nDescription: local\nVersion: 7'
  write src/CMakePresets.json <<END
{"version": 3, "configurePresets": [{"name": "mine", "generator": "$1", "binaryDir": "$PWD/build",
  "cacheVariables": {"CMAKE_PREFIX_PATH": "$prefix"},
  "environment": {"FLAVOUR": "mint [a] é", "PKG_CONFIG_PATH": "$PWD/pc"}}]}
END
  OUTSIDE=out COMPUTED=yes EMPTY='' succeeds cmake -S src --preset mine
  LATER=late FLAVOUR=other PKG_CONFIG_LIBDIR=/none build pprof-cpu
  says "said <mint [a] é||out|yes|defined|7>"
  never_says "pprofkit: warning"

  # The twin alone is out of date.
  touch build/pprof/_twin/CMakeCache.txt
  LATER=late build pprof-cpu
  says "said <mint [a] é||out|yes|defined|7>"

  # The normal build configures again without the preset, and has the package in its cache.
  rm -r build/pprof
  touch src/CMakeLists.txt
  FLAVOUR=plain build pprof-cpu
  says "said <plain|||||7>"
  never_says "pprofkit: warning"
}

test_the_environment_is_that_of_configure_time_with_make() { environment_is_that_of_configure_time "Unix Makefiles"; }
test_the_environment_is_that_of_configure_time_with_ninja() { environment_is_that_of_configure_time Ninja; }

test_secrets_and_unrelated_variables_are_not_kept() {
  project C <<'END'
add_executable(app work.c)
set(unused $ENV{api_key} $ENV{DB_PASSWORD} $ENV{MIRROR} $ENV{AUTHOR})
if(DEFINED ENV{SITE_TOKEN})
  target_compile_definitions(app PRIVATE LICENSED)
endif()
END
  SITE_TOKEN=hush1 api_key=hush2 DB_PASSWORD=hush3 CMAKE_SECRET=hush4 MIRROR=https://me:hush5@example.invalid/ \
    UNRELATED=hush6 AUTHOR=somebody configure -G Ninja
  build prep-pprof-cpu
  says "app: only the normal build has the definition LICENSED"
  fails grep -r 'hush[1-6]' build
  equal "$(grep -rl somebody build | xargs stat -c %a)" 600

  rm -r build/pprof
  SITE_TOKEN=hush1 build prep-pprof-cpu
  never_says "pprofkit: warning"
}

test_a_relative_toolchain_file_is_found() {
  unedited_project <<<'add_executable(app say.c)'
  write_say
  local folder
  for folder in src build; do
    rm -rf build
    write $folder/tools/chain.cmake <<<"add_compile_definitions(SAID=\"$folder\")"
    # CMake makes the cached name absolute only the first time.
    configure -G Ninja -DCMAKE_TOOLCHAIN_FILE=tools/chain.cmake
    configure -DCMAKE_TOOLCHAIN_FILE=tools/chain.cmake "-DCMAKE_PROJECT_INCLUDE=$module" --no-warn-unused-cli
    build pprof-cpu
    says "said <$folder>"
  done
}

test_the_no_edit_recipe_combines_with_a_dependency_provider() {
  unedited_project <<<'find_package(words REQUIRED)
                       add_executable(app say.c)
                       target_link_libraries(app words::words)'
  write_say
  write src/provider.cmake <<'END'
cmake_minimum_required(VERSION 3.24)
macro(provide method name)
  add_library(${name}::${name} INTERFACE IMPORTED)
  target_compile_definitions(${name}::${name} INTERFACE SAID="provided")
  set(${name}_FOUND TRUE)
endmacro()
cmake_language(SET_DEPENDENCY_PROVIDER provide SUPPORTED_METHODS FIND_PACKAGE)
END
  configure -G Ninja "-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=provider.cmake;$module"
  build pprof-cpu
  says "said <provided>"

  # This hides the cache's value.
  rm -r build
  sed -i '1a set(CMAKE_PROJECT_TOP_LEVEL_INCLUDES provider.cmake)' src/CMakeLists.txt
  configure -G Ninja "-DCMAKE_PROJECT_INCLUDE=$module"
  build pprof-cpu
  says "said <provided>"
}
