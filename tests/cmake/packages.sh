# shellcheck shell=bash disable=SC2154,SC2016
# Packages as Conan and vcpkg lay them out, which are seldom installed for the twin's build type.

# make_archive FOLDER TEXT: a header and a library whose kind() returns the text.
make_archive() {
  write "$1/include/kind.h" <<<'const char* kind(void);'
  cc -x c -c -o "$1/kind.o" - <<<"const char* kind(void) { return \"$2\"; }"
  ar rcs "$1/libkind.a" "$1/kind.o"
}

# A project that finds the package in a subfolder, where alone its targets can be seen.
consumer() {
  project C <<<'add_subdirectory(app)'
  write src/app/CMakeLists.txt <<<'find_package(kind CONFIG REQUIRED)
                                   add_executable(app main.c)
                                   target_link_libraries(app PRIVATE kind::kind)'
  write src/app/main.c <<'END'
#include <kind.h>
#include <stdio.h>
#ifndef __OPTIMIZE__
#define __OPTIMIZE__ 0
#endif
int main(void) { return printf("library=%s optimised=%d\n", kind(), __OPTIMIZE__) < 0; }
END
}

# conan_install TYPE: adds that build type to build/generators, in the manner of Conan's CMakeDeps.
conan_install() {
  make_archive "cache/$1" "$1"
  write build/generators/conan_toolchain.cmake <<<'list(PREPEND CMAKE_PREFIX_PATH "${CMAKE_CURRENT_LIST_DIR}")'
  write build/generators/kind-config.cmake <<'END'
add_library(kind::kind INTERFACE IMPORTED)
file(GLOB types "${CMAKE_CURRENT_LIST_DIR}/kind-Target-*.cmake")
foreach(type ${types})
  include("${type}")
endforeach()
END
  write "build/generators/kind-Target-$1.cmake" <<END
add_library(CONAN_LIB::kind_${1^^} STATIC IMPORTED)
set_target_properties(CONAN_LIB::kind_${1^^} PROPERTIES IMPORTED_LOCATION_${1^^} "$PWD/cache/$1/libkind.a")
set_property(TARGET kind::kind APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<$<CONFIG:$1>:CONAN_LIB::kind_${1^^}>)
set_property(TARGET kind::kind APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES $<$<CONFIG:$1>:$PWD/cache/$1/include>)
END
}

test_a_conan_package_serves_the_twin_with_the_best_build_that_it_has() {
  consumer
  conan_install Debug
  configure -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_TOOLCHAIN_FILE=generators/conan_toolchain.cmake
  build pprof-cpu
  says "library=Debug optimised=1"
  never_says differs
  succeeds run_field app/cpu '.warnings[]'
  says "installed for Debug alone, so their libraries may be unoptimised in the twin: kind::kind."

  conan_install Release
  rm -r build/pprof
  configure
  build pprof-cpu
  says "library=Release optimised=1"
  never_says "pprofkit: warning"
}

test_a_multi_config_build_may_have_packages_for_release_alone() {
  consumer
  conan_install Release
  configure -G "Ninja Multi-Config" --toolchain generators/conan_toolchain.cmake
  build pprof-cpu --config Release
  says "library=Release optimised=1"
  never_says "pprofkit: warning"
}

test_what_a_package_adds_for_debugging_stays_out_of_the_twin() {
  consumer
  make_archive package plain
  write package/kind-config.cmake <<END
add_library(kind::kind STATIC IMPORTED)
set_target_properties(kind::kind PROPERTIES IMPORTED_LOCATION "$PWD/package/libkind.a"
  INTERFACE_INCLUDE_DIRECTORIES "$PWD/package/include" INTERFACE_LINK_LIBRARIES $<$<CONFIG:Debug>:checks>
  INTERFACE_COMPILE_DEFINITIONS $<$<CONFIG:Debug>:kind=checked_kind>)
END
  configure -G Ninja -DCMAKE_BUILD_TYPE=Debug "-Dkind_DIR=$PWD/package"
  build pprof-cpu
  says "library=plain optimised=1"
  never_says "pprofkit: warning"
}

test_a_vcpkg_toolchain_installs_once_and_gives_the_twin_its_release_library() {
  consumer
  make_archive port/debug Debug
  make_archive port Release
  write port/share/kind/kind-config.cmake <<'END'
get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
add_library(kind::kind STATIC IMPORTED)
set_target_properties(kind::kind PROPERTIES IMPORTED_CONFIGURATIONS "DEBUG;RELEASE"
  IMPORTED_LOCATION_DEBUG "${root}/debug/libkind.a" IMPORTED_LOCATION_RELEASE "${root}/libkind.a"
  INTERFACE_INCLUDE_DIRECTORIES "${root}/include")
END
  write vcpkg/vcpkg.cmake <<'END'
get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(VCPKG_TOOLCHAIN OR in_try_compile)
  return()
endif()
set(VCPKG_TOOLCHAIN ON)
option(VCPKG_MANIFEST_INSTALL "" ON)
set(VCPKG_INSTALLED_DIR "${CMAKE_BINARY_DIR}/vcpkg_installed" CACHE PATH "")
if(VCPKG_MANIFEST_INSTALL)
  file(COPY "$ENV{VCPKG_ROOT}/../port/" DESTINATION "${VCPKG_INSTALLED_DIR}/x64-linux")
  file(APPEND "$ENV{VCPKG_ROOT}/installs" "${CMAKE_BINARY_DIR}\n")
endif()
list(APPEND CMAKE_PREFIX_PATH "${VCPKG_INSTALLED_DIR}/x64-linux")
foreach(command add_executable add_library find_package)
  cmake_language(EVAL CODE "macro(${command})\n _${command}(\${ARGV})\n endmacro()")
endforeach()
END
  VCPKG_ROOT=$PWD/vcpkg configure -DCMAKE_BUILD_TYPE=Debug --toolchain "$PWD/vcpkg/vcpkg.cmake"
  build pprof-cpu
  says "library=Release optimised=1"
  never_says "pprofkit: warning"
  equal "$(cat vcpkg/installs)" "$PWD/build"
}

test_qt_generates_its_code_in_the_twin() {
  project CXX <<'END'
find_package(Qt5 REQUIRED COMPONENTS Core)
set(CMAKE_AUTOMOC ON)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE Qt5::Core)
profiling_add(app FUNCTIONS "Bell::*" EXCLUDE "file:*.moc")
END
  write src/main.cpp <<'END'
#include <QObject>
class Bell : public QObject {
  Q_OBJECT
 public slots:
  void hear() { qInfo("heard it"); }
 signals:
  void rung();
};
int main() {
  Bell bell;
  QObject::connect(&bell, SIGNAL(rung()), &bell, SLOT(hear()));
  emit bell.rung();
}
#include "main.moc"
END
  configure -G Ninja -DCMAKE_BUILD_TYPE=Debug
  build pprof-trace
  says "heard it"
  never_says "pprofkit: warning"
  equal "$(hits app/trace Bell::hear)" 1
}

test_the_twin_uses_the_chosen_standard_library() {
  project CXX <<<'add_executable(app main.cpp)
                  profiling_add(app FUNCTIONS library)'
  write src/main.cpp <<'END'
#include <cstdio>
#include <new>
const char* library(std::nothrow_t) { return _LIBCPP_VERSION ? "uses libc++" : ""; }
int main() { std::puts(library(std::nothrow)); }
END
  CXX=$(find_clang clang++) CXXFLAGS=-stdlib=libc++ configure -G Ninja
  build pprof-trace
  says "uses libc++"
  never_says "pprofkit: warning"
  equal "$(hits app/trace library)" 1
}
