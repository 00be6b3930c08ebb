# cmake -DSETTINGS=<file> -DWORKLOAD=<name> -DCONFIG=<the normal build's type> -P Prepare.cmake: brings the twin up to
# date for one workload. Choice.cmake reads -DMODE and -DCHOOSING, if they are given.

cmake_minimum_required(VERSION 3.24...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/BuildPart.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Caveats.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Choice.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ConfigureTwin.cmake")
include("${SETTINGS}")

function(require_tools)
  if(build_tools)
    build_part(tools "${checkout}" "${tools_prefix}" "${tools_prefix}/bin/pprofkit" "${tools_arguments}")
  endif()
  foreach(file IN ITEMS bin/pprofkit bin/pprofkit-instrument lib/libpprofkit.so)
    if(NOT EXISTS "${tools_prefix}/${file}")
      message(FATAL_ERROR "This pprofkit is incomplete. It lacks\n  ${tools_prefix}/${file}\n"
                          "Build and install all of it, or point PROFILING_TOOLS_PREFIX at a complete one.")
    endif()
  endforeach()
endfunction()

function(write_selection)
  file(READ "${work_dir}/roots.json" roots)
  file(READ "${settings_dir}/selection.json" workloads)
  take_up_choice()
  add_choices(workloads)
  _profiling_write("${work_dir}/selection.json"
    "{\n  \"version\": 1,\n  \"roots\": ${roots},\n  \"workloads\": ${workloads}\n}\n")
endfunction()

function(run_instrumenter action)
  execute_process(COMMAND "${tools_prefix}/bin/pprofkit-instrument" ${action}
                          --selection "${work_dir}/selection.json" --state "${work_dir}/state" ${ARGN}
                  RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "The functions of the workload ${WORKLOAD} could not be chosen; the reason is above.")
  endif()
endfunction()

# Tests for find that match the files to which the user is saving this build's own output.
function(tests_for_logs out)
  set(tests -o -name "*.log")
  foreach(link IN ITEMS /proc/self/fd/1 /proc/self/fd/2)
    if(IS_SYMLINK ${link})
      file(READ_SYMLINK ${link} file)
      if(file MATCHES "^/[^][;]*$" AND EXISTS "${file}")
        list(APPEND tests -o -samefile "${file}")
      endif()
    endif()
  endforeach()
  set(${out} "${tests}" PARENT_SCOPE)
endfunction()

# The arguments after `folder` are more tests for find, each starting with -o, that leave something out.
function(files_written_under out folder)
  tests_for_logs(logs)
  execute_process(COMMAND find -H "${folder}" "(" -name .git -o -samefile "${results_dir}" ${logs} ${ARGN} ")" -prune
                          -o "!" -type d -cnewer "${start_stamp}" -printf "  %p\n"
                  OUTPUT_VARIABLE written ERROR_QUIET)
  set(${out} "${written}" PARENT_SCOPE)
endfunction()

# Custom commands and file(WRITE) can write anywhere. Undoing that could also undo an edit that the user made
# meanwhile, so it is only reported.
function(report_writes)
  set(in_build "")
  if(build_dir STREQUAL source_dir)
    files_written_under(in_sources "${source_dir}")
  else()
    files_written_under(in_sources "${source_dir}" -o -samefile "${build_dir}")
    files_written_under(in_build "${build_dir}" -o -samefile "${source_dir}" -o -name CMakeFiles -o -name Testing
                        -o -name CMakeCache.txt -o -name ".ninja_*" -o -name .cache)
  endif()

  if(NOT in_sources STREQUAL "")
    message(NOTICE "pprofkit: warning: these files in the source folder were written while the twin was built:\n"
                   "${in_sources}If the project's build writes them, they now hold the twin's version. "
                   "It can leave them alone under if(PROFILING_TWIN).")
  endif()
  if(NOT in_build STREQUAL "")
    message(NOTICE "pprofkit: warning: these files in the normal build folder were written while the twin was "
                   "built:\n${in_build}Unless the normal build ran at the same time, they now hold the twin's "
                   "version. Building with --clean-first restores them. To prevent it, start their paths with "
                   "\${CMAKE_BINARY_DIR}, or write them only under if(NOT PROFILING_TWIN).")
  endif()
  if(NOT "${in_sources}${in_build}" STREQUAL "")
    # The next normal build then configures again, and does not compile with what the twin's configure step wrote.
    file(TOUCH_NOCREATE "${build_dir}/CMakeCache.txt")
  endif()
endfunction()

if(NOT problem STREQUAL "")
  message(FATAL_ERROR "${problem}")
endif()
is_dry_run(dry_run)
if(dry_run)
  return()
endif()

include("${settings_dir}/workloads.cmake")
if("${WORKLOAD}" STREQUAL "")
  list(GET workload_names 0 WORKLOAD)
endif()
set(work_dir "${twin_dir}/profiling")
set(start_stamp "${results_dir}/.twin.started")

require_tools()
take_lock("${results_dir}/.twin.lock" "the twin")
file(TOUCH "${start_stamp}")

# Programs that the twin's build runs, such as generators, are instrumented too.
set(user_mode "$ENV{PPROFKIT_MODE}")
set(ENV{PPROFKIT_MODE} off)
configure_twin(configured "${settings_dir}/twin_cache.cmake")
if(NOT configured)
  report_writes()
  message(FATAL_ERROR "The twin could not be configured; CMake's reason is above. PROFILING_BUILD_TYPE and "
                      "PROFILING_CMAKE_ARGS change how it is configured.")
endif()
write_selection()
enter_build_environment()
run_instrumenter(refresh)
if(EXISTS "${twin_dir}/compile_commands.json")
  run_instrumenter(forecast --workload "${WORKLOAD}" -p "${twin_dir}")
endif()
build_tree(built "${twin_dir}" "${workload_${WORKLOAD}_targets}" "")
restore_environment()
report_caveats(caveats ${built})
report_writes()
if(NOT built)
  message(FATAL_ERROR "The twin did not build; the reason is above. If the normal build works, the build type may "
                      "be the cause: -DPROFILING_BUILD_TYPE=Debug -DPROFILING_FLAGS=-O2 makes an optimised Debug twin.")
endif()
enter_build_environment()
run_instrumenter(gather --workload "${WORKLOAD}" -o "${work_dir}/${WORKLOAD}.probes.json")
restore_environment()
add_caveats_to_run("${caveats}" "${work_dir}/${WORKLOAD}.probes.json")
set(ENV{PPROFKIT_MODE} "${user_mode}")
file(LOCK "${results_dir}/.twin.lock" RELEASE)
