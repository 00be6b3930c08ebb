# Defines the commands and libraries, and arranges for the rest to happen once the whole project is known.
# This may run before project(), so it detects nothing.
#
#   normal build:  Commands -> Workloads -> Plans, TwinCache, Environment, Targets
#   prep-pprof-*:  scripts/Prepare -> scripts/BuildPart (the tools, if they come from a checkout), ConfigureTwin, Compare
#   the twin:      Twin, Containment, Packages
#   pprof-*:       pprofkit workload

include_guard(GLOBAL)

# One project can meet two copies of pprofkit, its own and a dependency's. The first one serves both.
if(COMMAND profiling_add)
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Text.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Project.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Commands.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Workloads.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Plans.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TwinCache.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Environment.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")

if(PROFILING_TWIN)
  include("${CMAKE_CURRENT_LIST_DIR}/Twin.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/Containment.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/Packages.cmake")
endif()

function(_profiling_defer_finish turns)
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY \"\${CMAKE_SOURCE_DIR}\" CALL _profiling_finish ${turns})")
endfunction()

function(_profiling_finish turns)
  # The project's own deferred calls may still add targets. The count ends a contest with another module that
  # also wants to be last.
  cmake_language(DEFER GET_CALL_IDS waiting)
  if(waiting AND turns GREATER 0)
    math(EXPR turns "${turns} - 1")
    _profiling_defer_finish(${turns})
    return()
  endif()

  _profiling_locate_libraries()
  if(_PROFILING_IS_CONTROL)
    # It is compared with the normal build, and never built.
    return()
  elseif(PROFILING_TWIN)
    _profiling_list_debug_packages()
    _profiling_instrument_twin()
  else()
    _profiling_add_library_builds()
    _profiling_add_targets()
  endif()
endfunction()

function(_profiling_start)
  get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
  get_property(role GLOBAL PROPERTY CMAKE_ROLE)
  if(role STREQUAL "PROJECT" AND NOT in_try_compile)
    _profiling_declare_libraries()
    _profiling_defer_finish(8)
    if(PROFILING_TWIN)
      _profiling_watch_packages()
    elseif(CMAKE_HOST_UNIX)
      _profiling_remember_environment()
    endif()
  endif()
endfunction()

_profiling_start()
