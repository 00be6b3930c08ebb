find_package(benchmark REQUIRED)
find_package(Tracy QUIET)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/$<1:bench>")

add_executable(stopwatch ../stopwatch.c)
target_link_options(stopwatch PRIVATE -static)

add_executable(workloads workloads.cpp)
target_include_directories(workloads PRIVATE "${PROJECT_SOURCE_DIR}/runtime/include" "${PROJECT_SOURCE_DIR}/tests")

add_executable(calls calls.cpp)
target_include_directories(calls PRIVATE "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(calls PRIVATE pprofkit_runtime benchmark::benchmark)

add_executable(walks walks.cpp)
target_compile_options(walks PRIVATE -O2)
target_link_libraries(walks PRIVATE pprofkit_walk benchmark::benchmark)

if(Tracy_FOUND)
  add_executable(tracy_zone tracy_zone.cpp)
  target_compile_definitions(tracy_zone PRIVATE TRACY_ENABLE)
  target_link_libraries(tracy_zone PRIVATE Tracy::TracyClient benchmark::benchmark)
endif()
