find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)

file(GLOB_RECURSE page_files CONFIGURE_DEPENDS page/*.js page/*.css)
set(page_template "${PROJECT_SOURCE_DIR}/templates/report.html.in")
add_custom_command(
  OUTPUT empty_page.cpp
  COMMAND "${CMAKE_COMMAND}"
    "-DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/page"
    "-DTEMPLATE=${page_template}"
    "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/empty_page.cpp"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake"
  DEPENDS embed_page.cmake "${page_template}" ${page_files}
  VERBATIM)

add_library(pprofkit_viewer STATIC
  browser.cpp
  call_graph.cpp
  encode.cpp
  files.cpp
  instructions.cpp
  load.cpp
  memory.cpp
  page.cpp
  samples.cpp
  server.cpp
  shrink.cpp
  sources.cpp
  stack_coding.cpp
  tables.cpp
  timeline.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/empty_page.cpp")
# An edit to the page then compiles nothing else.
set_property(SOURCE "${CMAKE_CURRENT_BINARY_DIR}/empty_page.cpp" PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(pprofkit_viewer PUBLIC pprofkit_report pprofkit_run pprofkit_trace)
target_link_libraries(pprofkit_viewer PRIVATE pprofkit_net nlohmann_json::nlohmann_json OpenSSL::Crypto)
