include("${PROJECT_SOURCE_DIR}/cmake/project/FindLlvm.cmake")
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

function(pprofkit_embed variable file)
  file(READ "${PROJECT_SOURCE_DIR}/${file}" text)
  set(${variable} "${text}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${file}")
endfunction()

pprofkit_embed(probe_header runtime/include/pprofkit/probe.h)
pprofkit_embed(probe_support templates/probe_support.h)
pprofkit_embed(coroutine_support templates/coroutine_support.hpp)
pprofkit_embed(pool_support templates/pool_support.h)
pprofkit_embed(main_wrapper templates/main_wrapper.c.in)
configure_file(embedded.cpp.in embedded.cpp @ONLY)

add_library(pprofkit_instrumenter STATIC
  "${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp"
  compiler/command_line.cpp
  compiler/module_lines.cpp
  compiler/preprocess.cpp
  compiler/standard.cpp
  launch/built_in_allocator.cpp
  launch/compile.cpp
  launch/elf_functions.cpp
  launch/launch.cpp
  launch/skim.cpp
  parse/conditions.cpp
  parse/plain_main.cpp
  parse/protocol.cpp
  parse/run_parser.cpp
  rewrite/mirror.cpp
  rewrite/plan.cpp
  rewrite/plan_format.cpp
  rewrite/probe_code.cpp
  select/function_names.cpp
  select/name_pattern.cpp
  select/paths.cpp
  select/pattern.cpp
  select/signature.cpp
  select/vocabulary.cpp
  survey/database.cpp
  survey/forecast.cpp
  survey/json_files.cpp
  survey/nearest.cpp
  survey/report.cpp
  survey/state.cpp)
target_include_directories(pprofkit_instrumenter PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(pprofkit_instrumenter PUBLIC pprofkit_base PRIVATE nlohmann_json::nlohmann_json)

# Loading clang takes longer than preprocessing a small file, and clang may crash on code written for another
# compiler, so it has a process of its own.
find_library(clang_library
  NAMES clang-cpp "libclang-cpp.so.${PPROFKIT_LLVM_VERSION_MAJOR}" "libclang-cpp.so.${PPROFKIT_LLVM_VERSION_MAJOR}.1"
  PATHS "${PPROFKIT_LLVM_LIBRARY_DIR}" NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_library(llvm_library NAMES "LLVM-${PPROFKIT_LLVM_VERSION_MAJOR}" LLVM
  PATHS "${PPROFKIT_LLVM_LIBRARY_DIR}" NO_DEFAULT_PATH NO_CACHE REQUIRED)
add_executable(pprofkit-parse
  outline/coroutines.cpp
  outline/heads.cpp
  outline/merge.cpp
  outline/outline.cpp
  outline/tokens.cpp
  parse/clang_run.cpp
  parse/declared_names.cpp
  parse/describe.cpp
  parse/find_functions.cpp
  parse/main.cpp
  parse/returns.cpp)
# These need no clang, whose headers take long to compile.
set_source_files_properties(
  outline/coroutines.cpp outline/heads.cpp outline/merge.cpp outline/outline.cpp outline/tokens.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(pprofkit-parse PRIVATE
  pprofkit_instrumenter pprofkit_llvm_headers "${clang_library}" "${llvm_library}")
target_compile_definitions(pprofkit-parse PRIVATE
  "PPROFKIT_CLANG_FOLDER=\"${PPROFKIT_LLVM_LIBRARY_DIR}/clang\""
  "PPROFKIT_CLANG_MAJOR=\"${PPROFKIT_LLVM_VERSION_MAJOR}\"")
set_target_properties(pprofkit-parse PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/$<1:lib>/pprofkit"
  INSTALL_RPATH "${PPROFKIT_LLVM_LIBRARY_DIR}")

# It starts once for each file, and loading shared libraries would cost a sixth of a small file's compilation.
add_executable(pprofkit-instrument main.cpp own_fmt.cpp)
set_target_properties(pprofkit-instrument PROPERTIES UNITY_BUILD OFF)
target_link_libraries(pprofkit-instrument PRIVATE pprofkit_instrumenter CLI11::CLI11)
target_link_options(pprofkit-instrument PRIVATE LINKER:--as-needed)
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" PPROFKIT_HAS_STATIC_CXX_LIBRARY)
if(PPROFKIT_HAS_STATIC_CXX_LIBRARY AND NOT PPROFKIT_SANITIZE)
  target_link_options(pprofkit-instrument PRIVATE -static-libstdc++ -static-libgcc)
endif()
add_dependencies(pprofkit-instrument pprofkit-parse)

install(TARGETS pprofkit-instrument RUNTIME DESTINATION bin)
install(TARGETS pprofkit-parse RUNTIME DESTINATION lib/pprofkit)
