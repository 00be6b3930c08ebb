# Configures the twin as the normal build was configured.

include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/Build.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KeptEnvironment.cmake")

# Examining the compilers is most of a small project's configure step, and the normal build has done it. Sets
# `out` to the arguments that make CMake accept the copied results.
function(reuse_compiler_detection out tree)
  set(${out} "" PARENT_SCOPE)
  # PROFILING_CMAKE_ARGS may choose other compilers or flags.
  if(NOT twin_arguments STREQUAL "" OR NOT EXISTS "${platform_dir}/CMakeSystem.cmake")
    return()
  endif()
  cmake_path(GET platform_dir FILENAME version)
  foreach(name IN ITEMS CMakeSystem CMakeCCompiler CMakeCXXCompiler)
    _profiling_read_if_present(results "${platform_dir}/${name}.cmake")
    # A flag has put the build folder on a search path, and the twin has a folder of its own.
    string(FIND "${results}" "${build_dir}" position)
    if(NOT results STREQUAL "" AND position EQUAL -1)
      file(WRITE "${tree}/CMakeFiles/${version}/${name}.cmake" "${results}")
    endif()
  endforeach()
  set(${out} -DCMAKE_PLATFORM_INFO_INITIALIZED:INTERNAL=1 -DCMAKE_EXECUTABLE_FORMAT:INTERNAL=ELF
             "-DCMAKE_UNAME:INTERNAL=${uname}" PARENT_SCOPE)
endfunction()

# `cache` is the script for cmake -C.
function(configure_project succeeded_out tree cache)
  set(detected "")
  if(NOT EXISTS "${tree}/CMakeCache.txt")
    reuse_compiler_detection(detected "${tree}")
  endif()
  enter_configure_environment(start)
  configure_quietly(succeeded "${tree}" "-S;${source_dir};-G;${generator};-C;${cache};${detected};${twin_arguments}"
                    WORKING_DIRECTORY "${start}")
  restore_environment()
  set(${succeeded_out} ${succeeded} PARENT_SCOPE)
endfunction()

# After a change to the project's own files, the twin's build would configure it again, but in today's environment.
function(configure_if_outdated succeeded_out)
  set(target build.ninja)
  if(EXISTS "${twin_dir}/Makefile")
    set(target cmake_check_build_system)
  endif()
  enter_configure_environment(start)
  execute_process(COMMAND env -u MAKEFLAGS "${CMAKE_COMMAND}" --build "${twin_dir}" --target ${target}
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  restore_environment()
  set(${succeeded_out} TRUE PARENT_SCOPE)
  if(NOT status EQUAL 0)
    message(NOTICE "${output}")
    set(${succeeded_out} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(configure_twin succeeded_out cache)
  _profiling_read_if_present(configured_toolchain "${work_dir}/toolchain.stamp")
  if(NOT configured_toolchain STREQUAL "${toolchain};${twin_arguments}")
    file(REMOVE_RECURSE "${twin_dir}")
    file(WRITE "${work_dir}/toolchain.stamp" "${toolchain};${twin_arguments}")
  endif()

  set(hashes "")
  foreach(name IN ITEMS twin_cache workloads private/environment)
    file(SHA256 "${settings_dir}/${name}.cmake" hash)
    string(APPEND hashes "${hash}\n")
  endforeach()
  _profiling_read_if_present(configured "${work_dir}/configured.stamp")
  if(configured STREQUAL hashes)
    configure_if_outdated(succeeded)
  else()
    message(STATUS "Configuring the twin, a separate build of the project with probes added, in ${twin_dir}")
    file(REMOVE "${work_dir}/configured.stamp")
    configure_project(succeeded "${twin_dir}" "${cache}")
    if(succeeded)
      file(WRITE "${work_dir}/configured.stamp" "${hashes}")
    endif()
  endif()
  set(${succeeded_out} ${succeeded} PARENT_SCOPE)
endfunction()
