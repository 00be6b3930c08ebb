find_package(nlohmann_json 3.11 REQUIRED)

add_library(pprofkit_report STATIC
  callgrind_format.cpp
  chrome_format.cpp
  disasm_format.cpp
  dot_format.cpp
  formats.cpp
  json_format.cpp
  list_format.cpp
  listing.cpp
  memory_summary.cpp
  request.cpp
  run_json.cpp
  run_summary.cpp
  run_tables.cpp
  sample_formats.cpp
  stack_formats.cpp
  summary.cpp
  table_formats.cpp
  tags_format.cpp)
target_link_libraries(pprofkit_report PUBLIC pprofkit_analysis)
target_link_libraries(pprofkit_report PRIVATE nlohmann_json::nlohmann_json)
