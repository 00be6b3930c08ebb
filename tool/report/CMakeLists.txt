find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)

add_library(pprofkit_report STATIC
  callgrind_format.cpp
  check/check.cpp
  check/comparison.cpp
  check/distributions.cpp
  check/measure.cpp
  check/printing.cpp
  check/statistics.cpp
  dot_format.cpp
  fetch.cpp
  folder.cpp
  formats.cpp
  frames.cpp
  graph.cpp
  json_format.cpp
  json_text.cpp
  list_format.cpp
  load.cpp
  output.cpp
  quantity.cpp
  replaced_binaries.cpp
  request.cpp
  run_summary.cpp
  sample_formats.cpp
  source.cpp
  stack_formats.cpp
  standard_library.cpp
  sums.cpp
  table_formats.cpp
  trace_conversion.cpp
  view.cpp)
target_link_libraries(pprofkit_report PUBLIC pprofkit_run pprofkit_base pprofkit_symbolize pprofkit_trace)
target_link_libraries(pprofkit_report PRIVATE nlohmann_json::nlohmann_json pprofkit_net)
