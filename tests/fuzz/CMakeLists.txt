add_library(pprofkit_fuzz_targets STATIC targets.cpp)
target_link_libraries(pprofkit_fuzz_targets PUBLIC pprofkit_report)

pprofkit_add_test(fuzz_corpus_test SOURCES corpus_test.cpp LIBRARIES pprofkit_fuzz_targets)

# The script `run` in this folder configures such a build.
if(PPROFKIT_SANITIZE MATCHES "fuzzer-no-link")
  foreach(name IN ITEMS pprof gperftools_cpu text perf_script symbolized trace arguments)
    add_executable(fuzz_${name} entry.cpp)
    target_compile_definitions(fuzz_${name} PRIVATE PPROFKIT_FUZZ_TARGET=${name})
    target_link_libraries(fuzz_${name} PRIVATE pprofkit_fuzz_targets)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
