# cmake -DSETTINGS=<file> -DWORKLOAD=<name> -DCONFIG=<type> -DMODE=<mode> -DOPTIONS=<list> [-DREVISION=<name>]
# -P Against.cmake: builds the twin, and a second one from a git revision with the same cache, workloads and probes.
# Then it runs `pprofkit compare` on the two, with the options.

cmake_minimum_required(VERSION 3.24...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/Build.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Revision.cmake")
include("${SETTINGS}")

# The twin's cache, with its paths into the sources and into itself moved.
function(write_old_cache file old_source_dir)
  set(code "")
  _profiling_append_set(code carried_source_dir "${source_dir}")
  _profiling_append_set(code carried_build_dir "${build_dir}")
  _profiling_append_set(code carried_twin_dir "${twin_dir}")
  _profiling_append_set(code old_source_dir "${old_source_dir}")
  _profiling_append_set(code old_twin_dir "${against_dir}/twin")
  file(READ "${settings_dir}/twin_cache.cmake" cache)
  _profiling_write("${file}" "${code}${cache}")
endfunction()

function(build_old_twin old_source_dir)
  set(twin_cache "${against_dir}/twin_cache.cmake")
  write_old_cache("${twin_cache}" "${old_source_dir}")
  file(GLOB choices "${work_dir}/*.automatic.json")
  set(source_dir "${old_source_dir}")
  set(twin_dir "${against_dir}/twin")
  set(work_dir "${twin_dir}/profiling")
  set(CHOOSING "")
  set(MODE "")
  set(ENV{PPROFKIT_MODE} off)

  configure_twin(built "${twin_cache}")
  if(built)
    foreach(choice IN LISTS choices)
      file(COPY "${choice}" DESTINATION "${work_dir}")
    endforeach()
    write_selection()
    enter_build_environment()
    run_instrumenter(refresh)
    build_tree(built "${twin_dir}" "${workload_${WORKLOAD}_targets}" "")
    restore_environment()
  endif()
  set(ENV{PPROFKIT_MODE} "${user_mode}")
  if(NOT built)
    message(FATAL_ERROR "The revision ${REVISION} does not build, so there is nothing to compare with; the reason is "
                        "above. Set PROFILING_AGAINST to one that does. Its files are in\n  ${source_dir}")
  endif()
endfunction()

if(NOT "$ENV{PROFILING_AGAINST}" STREQUAL "")
  set(REVISION "$ENV{PROFILING_AGAINST}")
elseif("${REVISION}" STREQUAL "")
  set(REVISION "${against}")
endif()
if(problem STREQUAL "")
  # Before the long build.
  find_revision(top commit "${REVISION}")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Prepare.cmake")
if(dry_run)
  return()
endif()

set(against_dir "${results_dir}/_against")
take_lock("${results_dir}/.against.lock" "the old revision")
string(SUBSTRING "${commit}" 0 12 short_commit)
message(STATUS "Comparing the working tree with ${REVISION} (${short_commit})")
copy_revision(old_source_dir "${top}" "${commit}")
build_old_twin("${old_source_dir}")

execute_process(COMMAND "${tools_prefix}/bin/pprofkit" compare --mode "${MODE}" ${OPTIONS}
                        --keep "${results_dir}/${WORKLOAD}/compare-${MODE}"
                        --plans "${against_dir}/twin/profiling/${WORKLOAD}.plan" "${work_dir}/${WORKLOAD}.plan"
                RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "The ${MODE} comparison of the workload ${WORKLOAD} with ${REVISION} failed; the reason is above.")
endif()
