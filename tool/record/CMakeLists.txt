find_package(Boost 1.74 REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(absl REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw>=0.188)

add_library(pprofkit_record STATIC
  arena/arena_reader.cpp
  arena/gperftools_reader.cpp
  arena/heap_queue.cpp
  arena/hook_frames.cpp
  arena/module_map.cpp
  arena/openmp_reader.cpp
  arena/process_reader.cpp
  arena/shared_arena.cpp
  arena/thread_reader.cpp
  attach/attached_process.cpp
  attach/perf_sampler.cpp
  attach/permission.cpp
  attach/stop_helper.cpp
  attach/stop_sampler.cpp
  catalog.cpp
  collect/cpu_collector.cpp
  collect/growing_file.cpp
  collect/leaf_frames.cpp
  collect/lock_collector.cpp
  collect/pause_reasons.cpp
  collect/profile_maker.cpp
  collect/site_table.cpp
  collect/task_collector.cpp
  collect/task_times.cpp
  collect/trace_buffer.cpp
  collect/trace_output.cpp
  collect/wall_collector.cpp
  fast_sampling.cpp
  gperftools.cpp
  options.cpp
  output/benchmark_reports.cpp
  output/checkpoints.cpp
  output/output.cpp
  output/recording.cpp
  output/snapshots.cpp
  outside/code_map.cpp
  outside/interrupted_call.cpp
  outside/memory_maps.cpp
  outside/process_watch.cpp
  outside/register_search.cpp
  outside/remote_unwinder.cpp
  outside/stopped_threads.cpp
  outside/wait_reason.cpp
  outside/wall_sampler.cpp
  place_table.cpp
  proc_files.cpp
  signal_choice.cpp
  supervise/child.cpp
  supervise/recorder.cpp
  supervise/signals.cpp
  supervise/stopper.cpp
  tick_clock.cpp)
# A batch of their own, so that only one reads Boost's interval containers.
add_library(pprofkit_record_memory OBJECT
  collect/heap_collector.cpp
  memory/address_space.cpp
  memory/findings.cpp
  memory/growth.cpp
  memory/heap_accounts.cpp
  memory/layout.cpp
  memory/leak_check.cpp
  memory/leak_scan.cpp
  memory/resident.cpp
  memory/resident_watch.cpp
  memory/suppressions.cpp)
# Abseil's assertions would make each lookup several times slower.
target_compile_definitions(pprofkit_record_memory PRIVATE NDEBUG)
target_include_directories(pprofkit_record_memory PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(pprofkit_record_memory
  PRIVATE pprofkit_analysis pprofkit_trace absl::flat_hash_map Boost::headers fmt::fmt PkgConfig::libdw PkgConfig::RE2)
target_include_directories(pprofkit_record PUBLIC "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(pprofkit_record
  PUBLIC pprofkit_run pprofkit_symbolize pprofkit_trace
  PRIVATE pprofkit_record_memory pprofkit_report fmt::fmt nlohmann_json::nlohmann_json PkgConfig::libdw PkgConfig::RE2 Threads::Threads)
