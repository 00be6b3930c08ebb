# The library that runs inside the profiled program.

# It includes few headers, and its files differ in their flags.
set(CMAKE_UNITY_BUILD OFF)

# These run before a sanitizer has started, or on a stack that it does not know.
set(hook_sources
  src/context/jump_hooks.cpp
  src/core/benchmark_report.cpp
  src/core/kernel_signals.cpp
  src/core/next.cpp
  src/cpu/cpu_timer.cpp
  src/cpu/sampling_signal.cpp
  src/gperftools/engine.cpp
  src/heap/built_in_allocator.cpp
  src/heap/malloc_hooks.cpp
  src/heap/mapping_hooks.cpp
  src/heap/new_hooks.cpp
  src/heap/plugin_hooks.cpp
  src/heap/plugins.cpp
  src/interpose/fiber_hooks.cpp
  src/interpose/load_hooks.cpp
  src/interpose/memory_lock_hook.cpp
  src/interpose/signal_hooks.cpp
  src/interpose/syscall_hook.cpp
  src/interpose/wait_hooks.cpp
  src/lock/lock_hooks.cpp
  src/start/limit_hooks.cpp
  src/start/recorder_launch.cpp
  src/unwind/side_stack.cpp
  src/unwind/unwinder.cpp)
set(core_sources
  src/context/coroutines.cpp
  src/context/fibers.cpp
  src/context/flow_pool.cpp
  src/context/flows.cpp
  src/context/hardware_counters.cpp
  src/context/heirs.cpp
  src/context/labels.cpp
  src/context/pauses.cpp
  src/context/probes.cpp
  src/context/sites.cpp
  src/context/states.cpp
  src/context/task_pool.cpp
  src/context/tasks.cpp
  src/context/thread_clock.cpp
  src/context/timeline.cpp
  src/core/arena_mapping.cpp
  src/core/dynamic_section.cpp
  src/core/held_files.cpp
  src/core/modules.cpp
  src/core/mutex.cpp
  src/core/perf_page.cpp
  src/core/session.cpp
  src/core/stream.cpp
  src/core/texts.cpp
  src/core/thread.cpp
  src/cpu/cpu_sampler.cpp
  src/heap/heap_records.cpp
  src/heap/heap_sampler.cpp
  src/heap/live_blocks.cpp
  src/heap/looks.cpp
  src/heap/mappings.cpp
  src/heap/pools.cpp
  src/heap/sample_gaps.cpp
  src/interpose/known_waits.cpp
  src/interpose/thread_hooks.cpp
  src/lock/contention.cpp
  src/openmp/pool_threads.cpp
  src/openmp/teams.cpp
  src/start/profiler.cpp
  src/start/recording.cpp
  src/start/threads.cpp)
# Their symbols have versions, which only a shared library can give.
set(openmp_hook_sources
  src/openmp/hooks.cpp
  src/openmp/real_functions.cpp
  src/openmp/task_bodies.cpp
  src/openmp/words.cpp)
set_source_files_properties(src/openmp/hooks.cpp PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls)

add_library(pprofkit_runtime_options INTERFACE)
target_include_directories(pprofkit_runtime_options INTERFACE . include src)
# Always optimised, since tail calls keep the hooks out of stacks. Never sanitized: it is loaded into any program.
# Not vectorised: a wide load of two fields that were just stored one by one stalls the processor.
target_compile_options(pprofkit_runtime_options INTERFACE
  -O2 -fno-tree-vectorize -fno-sanitize=all -fvisibility=hidden -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fno-plt -fasynchronous-unwind-tables -fno-strict-aliasing -fno-builtin-malloc -fsized-deallocation
  -U_GLIBCXX_ASSERTIONS)

# The stack walk needs no recording, so a test and a benchmark use it alone.
add_library(pprofkit_walk OBJECT
  src/core/loaded_files.cpp
  src/core/system.cpp
  src/unwind/cfi.cpp
  src/unwind/frame_pointer_step.cpp
  src/unwind/rule_step.cpp
  src/unwind/walk.cpp)
target_link_libraries(pprofkit_walk PRIVATE pprofkit_runtime_options)
target_include_directories(pprofkit_walk INTERFACE . include src)
set_target_properties(pprofkit_walk PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(pprofkit_runtime SHARED ${hook_sources} ${core_sources} ${openmp_hook_sources})
target_link_libraries(pprofkit_runtime PRIVATE pprofkit_runtime_options pprofkit_walk)
target_include_directories(pprofkit_runtime INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
# -z now: the loader must not bind a symbol inside a signal handler.
target_link_options(pprofkit_runtime PRIVATE
  -fno-sanitize=all -static-libgcc
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LINKER:--as-needed,--no-undefined,--build-id,-z,now,-z,nodelete)
set_target_properties(pprofkit_runtime PROPERTIES
  OUTPUT_NAME pprofkit
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map;${CMAKE_CURRENT_SOURCE_DIR}/hide_version_symbol.sh"
  PPROFKIT_HOOK_SOURCES "${hook_sources}"
  PPROFKIT_CORE_SOURCES "${core_sources}")
add_custom_command(TARGET pprofkit_runtime POST_BUILD
  COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/hide_version_symbol.sh" "${CMAKE_READELF}" "$<TARGET_FILE:pprofkit_runtime>"
  VERBATIM)
