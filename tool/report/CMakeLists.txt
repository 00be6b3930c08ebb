add_library(pprofkit_report STATIC
  callgrind_format.cpp
  chrome_format.cpp
  dot_format.cpp
  formats.cpp
  json_format.cpp
  list_format.cpp
  request.cpp
  run_summary.cpp
  run_tables.cpp
  sample_formats.cpp
  stack_formats.cpp
  summary.cpp
  table_formats.cpp)
target_link_libraries(pprofkit_report PUBLIC pprofkit_analysis)
