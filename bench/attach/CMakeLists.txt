set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/$<1:bench>")

add_executable(attach_target target.c)
target_compile_definitions(attach_target PRIVATE _GNU_SOURCE)
target_compile_options(attach_target PRIVATE -O2 -g -fno-optimize-sibling-calls)
