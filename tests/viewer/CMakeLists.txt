pprofkit_add_test(viewer_test
  SOURCES shrink_test.cpp tables_test.cpp view_command_test.cpp
  LIBRARIES pprofkit_viewer
  DEPENDS pprofkit)

add_executable(make_viewer_fixtures make_fixtures.cpp)
set_target_properties(make_viewer_fixtures PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/$<1:tests>")
target_compile_options(make_viewer_fixtures PRIVATE -O0)
target_link_libraries(make_viewer_fixtures PRIVATE pprofkit_viewer)

# The examples, for the browser tests to record. Mandelbrot is left as it is, with no function chosen.
function(_add_example_for_viewer name)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/examples/${name}/" OUTPUT_VARIABLE sources)
  add_executable(viewer_${name} ${sources})
  set_target_properties(viewer_${name} PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF
    UNITY_BUILD OFF
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/$<1:examples>")
  target_compile_options(viewer_${name} PRIVATE -O1 -g -fno-sanitize=all)
  target_link_options(viewer_${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(viewer_${name} PRIVATE Threads::Threads)
endfunction()

find_package(Threads REQUIRED)
_add_example_for_viewer(mandelbrot draw.cpp fractal.cpp image.cpp main.cpp)
_add_example_for_viewer(rpc-server connection.cpp pool.cpp server.cpp service.cpp)
_add_example_for_viewer(state-machine main.c)
target_link_libraries(viewer_rpc-server PRIVATE pprofkit_runtime)
target_link_libraries(viewer_state-machine PRIVATE pprofkit_runtime)

foreach(name IN ITEMS calls filters first_look instructions memory page recordings)
  add_test(NAME Browser.${name} COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.js")
  set_tests_properties(Browser.${name} PROPERTIES
    ENVIRONMENT "PPROFKIT_BUILD=${PROJECT_BINARY_DIR}"
    TIMEOUT 900)
endforeach()
