find_package(nlohmann_json REQUIRED)

pprofkit_add_test(instrumenter_test
  SOURCES
    built_in_allocator_test.cpp
    command_test.cpp
    coroutines_test.cpp
    dialects_test.cpp
    fidelity_test.cpp
    functions_test.cpp
    labels_test.cpp
    names_test.cpp
    pattern_test.cpp
    pools_test.cpp
    project.cpp
    rebuild_test.cpp
    skim_test.cpp
  LIBRARIES pprofkit_trace pprofkit_instrumenter pprofkit_run nlohmann_json::nlohmann_json
  DEPENDS pprofkit pprofkit-instrument pprofkit_runtime pprofkit_prefix)
target_compile_definitions(instrumenter_test PRIVATE
  "PPROFKIT_LLVM_VERSION_MAJOR=\"${PPROFKIT_LLVM_VERSION_MAJOR}\"")
