add_library(pprofkit_test_support STATIC testing.cpp)
target_include_directories(pprofkit_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(pprofkit_test_support PUBLIC pprofkit_base GTest::gmock GTest::gtest)
target_compile_definitions(pprofkit_test_support PRIVATE
  PPROFKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PPROFKIT_BUILD_DIR="${PROJECT_BINARY_DIR}")

pprofkit_add_test(support_test SOURCES support_test.cpp)
