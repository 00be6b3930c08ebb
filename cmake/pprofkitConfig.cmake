# find_package(pprofkit) defines the Profiling:: libraries and lets include(Profiling) find the module.

if(CMAKE_VERSION VERSION_LESS 3.24)
  set(pprofkit_FOUND FALSE)
  set(pprofkit_NOT_FOUND_MESSAGE "pprofkit needs CMake 3.24 or later, and this is ${CMAKE_VERSION}.")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.24...4.1)
if(NOT CMAKE_CURRENT_LIST_DIR IN_LIST CMAKE_MODULE_PATH)
  list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/profiling/Setup.cmake")
cmake_policy(POP)
