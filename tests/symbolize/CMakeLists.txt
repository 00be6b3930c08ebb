find_package(nlohmann_json REQUIRED)

pprofkit_add_test(symbolize_test
  SOURCES
    debug_files_test.cpp
    disassembler_test.cpp
    names_test.cpp
    perf_map_test.cpp
    recorded_names_test.cpp
    source_names_test.cpp
    symbolizer_test.cpp
  LIBRARIES pprofkit_symbolize pprofkit_net pprofkit_run nlohmann_json::nlohmann_json
  DEPENDS pprofkit pprofkit_runtime)
