cmake_minimum_required(VERSION 3.24...4.1)

# Under add_subdirectory or FetchContent only the module is offered. It builds what a project needs later, in
# trees of their own, so none of our languages, flags, options, targets or tests enter that project.
if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  include(cmake/pprofkitConfig.cmake)
  set(CMAKE_MODULE_PATH "${CMAKE_MODULE_PATH}" PARENT_SCOPE)
  set(pprofkit_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
  return()
endif()

project(pprofkit VERSION 0.1.0 DESCRIPTION "CPU, memory, wall-clock, lock and trace profiling for C and C++" LANGUAGES C CXX)

set(PPROFKIT_PARTS tools CACHE STRING "What to build: tools (everything), or runtime and/or profile, without LLVM")
option(BUILD_TESTING "Build the tests, if the tools are built" ON)
option(PPROFKIT_BUILD_BENCH "Build the benchmarks" OFF)
option(PPROFKIT_UNITY "Compile source files in batches, which makes a first build much quicker" ON)
option(PPROFKIT_WERROR "Treat warnings as errors" OFF)
option(PPROFKIT_CCACHE "Compile through ccache, if it is installed" OFF)
set(PPROFKIT_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT PPROFKIT_PARTS MATCHES "^(tools|runtime|profile)(;(tools|runtime|profile))*$")
  message(FATAL_ERROR "PPROFKIT_PARTS is \"${PPROFKIT_PARTS}\", but must list tools, runtime or profile.")
endif()

include(cmake/project/Settings.cmake)

if(PPROFKIT_PARTS MATCHES "tools|runtime")
  add_subdirectory(runtime)
endif()
if(PPROFKIT_PARTS MATCHES "tools")
  add_subdirectory(tool)
  add_subdirectory(instrumenter)
elseif(PPROFKIT_PARTS MATCHES "profile")
  add_subdirectory(tool/profile)
endif()

include(cmake/project/Prefix.cmake)
include(cmake/project/Packages.cmake)

if(BUILD_TESTING AND PPROFKIT_PARTS MATCHES "tools")
  enable_testing()
  add_subdirectory(tests)
endif()

if(PPROFKIT_BUILD_BENCH)
  add_subdirectory(bench)
endif()
