find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw>=0.188)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)

add_library(pprofkit_record STATIC
  arena/arena_reader.cpp
  arena/gperftools_reader.cpp
  arena/hook_frames.cpp
  arena/module_map.cpp
  arena/openmp_reader.cpp
  arena/process_reader.cpp
  arena/shared_arena.cpp
  arena/thread_reader.cpp
  attach/attached_process.cpp
  attach/interrupted_call.cpp
  attach/perf_sampler.cpp
  attach/permission.cpp
  attach/stop_helper.cpp
  attach/stop_sampler.cpp
  catalog.cpp
  collect/leaf_frames.cpp
  collect/cpu_collector.cpp
  collect/growing_file.cpp
  collect/heap_collector.cpp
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
  outside/proc_files.cpp
  outside/register_search.cpp
  outside/process_watch.cpp
  outside/remote_unwinder.cpp
  outside/wait_reason.cpp
  outside/wall_sampler.cpp
  place_table.cpp
  supervise/child.cpp
  supervise/recorder.cpp
  supervise/signals.cpp
  supervise/stopper.cpp
  signal_choice.cpp
  tick_clock.cpp)
target_include_directories(pprofkit_record PUBLIC "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(pprofkit_record
  PUBLIC pprofkit_run pprofkit_symbolize pprofkit_trace
  PRIVATE pprofkit_report fmt::fmt nlohmann_json::nlohmann_json PkgConfig::libdw PkgConfig::re2 Threads::Threads)
