# The project that the commands of docs/recipes.md run in. Each source file is one program of the same name.
cmake_minimum_required(VERSION 3.24...4.1)
project(recipes LANGUAGES C CXX)

find_package(Threads REQUIRED)
find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)

add_executable(app app.c)
add_executable(server server.c)
target_link_libraries(server PRIVATE Threads::Threads)
add_executable(unit_tests unit_tests.cpp)
target_link_libraries(unit_tests PRIVATE GTest::gtest_main)
add_executable(benchmarks benchmarks.cpp)
target_link_libraries(benchmarks PRIVATE benchmark::benchmark_main)

find_package(pprofkit REQUIRED)
include(Profiling)
profiling_add(app)
