# The programs that the runtime's tests profile.

# The tests look at their files and symbols.
set(CMAKE_UNITY_BUILD OFF)

find_library(tcmalloc_library NAMES libtcmalloc.so.4 REQUIRED)
find_library(jemalloc_library NAMES libjemalloc.so.2 REQUIRED)
find_library(jemalloc_archive NAMES libjemalloc_pic.a REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/$<1:tests/subjects>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O2 -g -fno-sanitize=all -fno-optimize-sibling-calls $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
add_link_options(-fno-sanitize=all LINKER:--no-as-needed)

add_custom_target(runtime_subjects)

# add_subject(<file name> <source> [<library>...]): the target is subject_<file name>.
function(add_subject name source)
  add_executable(subject_${name} ${source})
  set_target_properties(subject_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(subject_${name} PRIVATE ${ARGN})
  add_dependencies(runtime_subjects subject_${name})
endfunction()

add_library(subject_library SHARED library.c)
foreach(name IN ITEMS a b static)
  add_library(plugin_${name} MODULE plugin.cpp)
  target_compile_definitions(plugin_${name} PRIVATE PLUGIN_WORK=plugin_${name}_work)
  add_dependencies(runtime_subjects plugin_${name})
endforeach()
target_link_options(plugin_static PRIVATE -static-libgcc -static-libstdc++ LINKER:--exclude-libs,ALL)

add_subject(processes processes.c)
add_subject(small small.c)
add_subject(signals signals.c)
add_subject(raw_signals raw_signals.c)
add_subject(threads threads.cpp subject_library)
add_subject(threads_unoptimised threads.cpp subject_library)
target_compile_options(subject_threads_unoptimised PRIVATE -O0)
add_subject(stress stress.c)
add_subject(stress_tcmalloc stress.c ${tcmalloc_library})
add_subject(labels labels.cpp pprofkit_runtime)
add_subject(meters meters.cpp pprofkit_runtime)
add_subject(burdens burdens.cpp pprofkit_runtime)
add_subject(jumps jumps.c pprofkit_runtime)

add_subject(stacks stacks.c)
target_sources(subject_stacks PRIVATE without_cfi.c)
set_source_files_properties(without_cfi.c PROPERTIES
  COMPILE_OPTIONS "-fno-asynchronous-unwind-tables;-fno-unwind-tables;-fno-omit-frame-pointer")
add_subject(reload reload.c)
add_library(compare_walks MODULE compare_walks.cpp)
target_link_libraries(compare_walks PRIVATE pprofkit_walk)
add_dependencies(runtime_subjects compare_walks)
# Lazy binding needs more stack than these have, and must not begin in a signal handler.
target_link_options(subject_stacks PRIVATE LINKER:-z,now)
target_link_options(compare_walks PRIVATE LINKER:-z,now)

add_library(allocations OBJECT allocations.cpp)
set(allocations $<TARGET_OBJECTS:allocations>)
add_subject(allocations_glibc ${allocations})
add_subject(allocations_runtime_glibc ${allocations} pprofkit_runtime)
add_subject(allocations_static_jemalloc ${allocations} ${jemalloc_archive})
foreach(allocator IN ITEMS tcmalloc jemalloc)
  add_subject(allocations_${allocator} ${allocations} ${${allocator}_library})
  add_subject(allocations_runtime_${allocator} ${allocations} pprofkit_runtime ${${allocator}_library})
  add_subject(allocations_${allocator}_runtime ${allocations} ${${allocator}_library} pprofkit_runtime)
endforeach()

# The runtime itself under each sanitizer, built into the program so that it stands before the sanitizer's hooks.
foreach(part IN ITEMS HOOK CORE)
  get_target_property(${part}_sources pprofkit_runtime PPROFKIT_${part}_SOURCES)
  list(TRANSFORM ${part}_sources PREPEND "${PROJECT_SOURCE_DIR}/runtime/")
endforeach()
get_target_property(runtime_options pprofkit_runtime_options INTERFACE_COMPILE_OPTIONS)
list(REMOVE_ITEM runtime_options -O2 -fno-sanitize=all)

function(add_runtime_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC $<TARGET_PROPERTY:pprofkit_runtime,INCLUDE_DIRECTORIES>)
  target_compile_options(${name} PRIVATE ${runtime_options} -foptimize-sibling-calls)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

add_runtime_objects(runtime_hooks ${HOOK_sources})
foreach(sanitizer IN ITEMS thread address)
  add_runtime_objects(runtime_core_${sanitizer} ${CORE_sources})
  add_subject(concurrent_${sanitizer} concurrent.cpp pprofkit_walk runtime_hooks runtime_core_${sanitizer})
  target_compile_options(runtime_core_${sanitizer} PUBLIC -fsanitize=${sanitizer})
  target_link_options(subject_concurrent_${sanitizer} PRIVATE -fsanitize=${sanitizer})
endforeach()
