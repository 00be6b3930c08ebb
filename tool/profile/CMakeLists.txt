find_package(Protobuf REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(UTF8CPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
# Debian ships no CMake package for RE2.
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)

add_library(pprofkit_profile STATIC
  builder.cpp
  checks.cpp
  file.cpp
  filter.cpp
  gzip.cpp
  import/address_profile.cpp
  import/folded.cpp
  import/gperftools_cpu.cpp
  import/heap.cpp
  import/memory_map.cpp
  import/perf_lines.cpp
  import/perf_script.cpp
  import/perf_stacks.cpp
  import/symbolized.cpp
  import/text_input.cpp
  import/threads.cpp
  label_filter.cpp
  merge.cpp
  parse.cpp
  pattern.cpp
  pprof_decode.cpp
  pprof_encode.cpp
  profile.cpp
  profile.proto
  series/call_tree.cpp
  series/differences.cpp
  series/multipart.cpp
  series/profile_pool.cpp
  series/raw_profile.cpp
  series/sample_types.cpp
  series/series.cpp
  tables.cpp
  text.cpp
  units.cpp)
# The instrumenter needs only these. In a batch with the others they would make it load protobuf and RE2.
set_source_files_properties(file.cpp text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
protobuf_generate(TARGET pprofkit_profile)
target_compile_features(pprofkit_profile PUBLIC cxx_std_20)
target_include_directories(pprofkit_profile PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_include_directories(pprofkit_profile PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(pprofkit_profile SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${UTF8CPP_INCLUDE_DIR}")
target_link_libraries(pprofkit_profile PRIVATE protobuf::libprotobuf ZLIB::ZLIB PkgConfig::RE2 nlohmann_json::nlohmann_json)
