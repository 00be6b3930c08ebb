find_package(GTest REQUIRED)
include(GoogleTest)

# pprofkit_add_test(<name> SOURCES <file>... [LIBRARIES <target>...] [DEPENDS <target>...] [TIMEOUT <seconds>])
#
# Builds the GoogleTest program <name> in build/tests/ and gives each of its tests to CTest. DEPENDS names the
# programs that the tests run.
function(pprofkit_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "SOURCES;LIBRARIES;DEPENDS")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 300)
  endif()
  add_executable(${name} ${arg_SOURCES} ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/$<1:tests>")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} pprofkit_test_support GTest::gtest_main)
  # Optimising test bodies takes longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
  gtest_discover_tests(${name}
    DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 120
    NO_PRETTY_VALUES
    PROPERTIES TIMEOUT ${arg_TIMEOUT})
endfunction()

# Each folder tests the source folder of the same name.
add_subdirectory(support)
add_subdirectory(instrumenter)
add_subdirectory(trace)
add_subdirectory(symbolize)
add_subdirectory(export)
add_subdirectory(cli)
add_subdirectory(profile/series)
add_subdirectory(run)
add_subdirectory(net)
add_subdirectory(analysis)
add_subdirectory(runtime)
add_subdirectory(docs)
add_subdirectory(viewer)
add_subdirectory(cmake)
add_subdirectory(fuzz)
add_subdirectory(compatibility)
add_subdirectory(profile)
add_subdirectory(report)
