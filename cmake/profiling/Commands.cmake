# The public commands. A workload is a number; its keywords are global properties that hold encoded lists.

function(_profiling_keywords)
  set(single_keywords NAME WORKING_DIRECTORY INPUT_FILE TEST READY_PORT READY_TIMEOUT DURATION BASELINE ENGINE
      REPEAT SUPPRESSIONS PARENT_SCOPE)
  set(list_keywords ARGS ENVIRONMENT DEPENDS FUNCTIONS EXCLUDE LABEL TASKS DURING ALLOCATOR DEALLOCATOR LOAD
      RECORD_ARGS PARENT_SCOPE)
endfunction()

# Those of tool/run/modes.hpp. A test can check the ones that give a profile.
function(_profiling_modes)
  set(profile_modes cpu mem wall lock)
  set(profile_modes ${profile_modes} PARENT_SCOPE)
  set(modes ${profile_modes} trace PARENT_SCOPE)
endfunction()

function(_profiling_get out workload key)
  get_property(value GLOBAL PROPERTY _profiling_${workload}_${key})
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

function(_profiling_set workload key value)
  set_property(GLOBAL PROPERTY _profiling_${workload}_${key} "${value}")
endfunction()

function(_profiling_new_workload out target)
  get_property(workloads GLOBAL PROPERTY _profiling_workloads)
  list(LENGTH workloads workload)
  set_property(GLOBAL APPEND PROPERTY _profiling_workloads ${workload})
  _profiling_set(${workload} TARGET "${target}")
  _profiling_set(${workload} SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
  _profiling_set(${workload} BINARY_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  _profiling_set(${workload} ORIGIN "PROFILING_* variables")
  set(${out} ${workload} PARENT_SCOPE)
endfunction()

function(profiling_add)
  # The twin takes its workloads from the normal build, where the paths are the ones that the user meant.
  if(PROFILING_TWIN)
    return()
  endif()
  if(ARGC EQUAL 0)
    message(FATAL_ERROR "profiling_add needs an executable target: profiling_add(<target> [ARGS ...]).")
  endif()

  _profiling_keywords()
  _profiling_new_workload(workload "")
  _profiling_set(${workload} ORIGIN "profiling_add(${ARGV0}) in ${CMAKE_CURRENT_LIST_FILE}")

  # cmake_parse_arguments would split or join arguments that hold semicolons or brackets.
  set(keyword TARGET)
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE ${last})
    _profiling_encode(word "${ARGV${index}}")
    if(word IN_LIST single_keywords OR word IN_LIST list_keywords)
      if(keyword IN_LIST single_keywords)
        message(FATAL_ERROR "profiling_add: ${keyword} needs a value.")
      endif()
      set(keyword "${word}")
    elseif(keyword STREQUAL "")
      string(JOIN ", " known ${single_keywords} ${list_keywords})
      message(FATAL_ERROR "profiling_add: \"${ARGV${index}}\" is not a keyword. The keywords are ${known}.")
    elseif(keyword IN_LIST list_keywords)
      set_property(GLOBAL APPEND PROPERTY _profiling_${workload}_${keyword} "${word}")
    else()
      if(NOT word STREQUAL "%{}")
        _profiling_set(${workload} ${keyword} "${word}")
      endif()
      set(keyword "")
    endif()
  endforeach()
  if(keyword IN_LIST single_keywords)
    message(FATAL_ERROR "profiling_add: ${keyword} needs a value.")
  endif()
endfunction()

function(profiling_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;WORKLOAD;MODE;MAX_INCREASE;RUNS;AGAINST" "BASELINE;CHECK_ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "profiling_add_test: \"${arg_UNPARSED_ARGUMENTS}\" is not a keyword. The keywords are "
                        "NAME, WORKLOAD, MODE, BASELINE, AGAINST, MAX_INCREASE, RUNS and CHECK_ARGS.")
  endif()
  if(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "profiling_add_test: ${arg_KEYWORDS_MISSING_VALUES} needs a value.")
  endif()
  if(NOT DEFINED arg_NAME)
    message(FATAL_ERROR "profiling_add_test needs NAME <test>.")
  endif()
  _profiling_modes()
  if(NOT DEFINED arg_MODE)
    list(GET profile_modes 0 arg_MODE)
  elseif(arg_MODE STREQUAL "leaks")
    foreach(keyword IN ITEMS BASELINE AGAINST MAX_INCREASE RUNS CHECK_ARGS)
      if(DEFINED arg_${keyword})
        message(FATAL_ERROR "profiling_add_test: MODE leaks fails on any leak and compares with nothing, so it "
                            "cannot have ${keyword}. To allow known leaks, give the workload SUPPRESSIONS.")
      endif()
    endforeach()
  elseif(NOT arg_MODE IN_LIST profile_modes)
    list(JOIN profile_modes ", " others)
    message(FATAL_ERROR "profiling_add_test: MODE is \"${arg_MODE}\", but must be ${others} or leaks.")
  endif()
  if(DEFINED arg_RUNS AND NOT arg_RUNS MATCHES "^[1-9][0-9]*$")
    message(FATAL_ERROR "profiling_add_test: RUNS is \"${arg_RUNS}\", but must be a count of at least 1.")
  endif()

  if(DEFINED arg_AGAINST AND (DEFINED arg_RUNS OR DEFINED arg_BASELINE))
    message(FATAL_ERROR "profiling_add_test: AGAINST runs a revision for as long as it takes, so it cannot have "
                        "BASELINE or RUNS. Remove them; CHECK_ARGS --time-limit 5m allows it longer.")
  endif()

  _profiling_directory_counts(counts "${CMAKE_CURRENT_SOURCE_DIR}")
  if(PROFILING_TWIN OR NOT counts)
    # The project may go on to set the test's properties.
    add_test(NAME "${arg_NAME}" COMMAND "${CMAKE_COMMAND}" -E false)
    set_tests_properties("${arg_NAME}" PROPERTIES DISABLED TRUE)
    return()
  endif()

  set(options "")
  if(DEFINED arg_RUNS)
    list(APPEND options "--runs=${arg_RUNS}")
  endif()
  foreach(baseline IN LISTS arg_BASELINE)
    cmake_path(ABSOLUTE_PATH baseline NORMALIZE)
    list(APPEND options "--base=${baseline}")
  endforeach()
  set(script Against)
  if(NOT DEFINED arg_AGAINST)
    set(script Gate)
    list(APPEND options --)
  endif()
  if(DEFINED arg_MAX_INCREASE)
    list(APPEND options --max-increase "${arg_MAX_INCREASE}")
  endif()
  list(APPEND options ${arg_CHECK_ARGS})

  _profiling_layout()
  add_test(NAME "${arg_NAME}"
    COMMAND "${CMAKE_COMMAND}" "-DSETTINGS=${settings_dir}/settings.cmake" "-DWORKLOAD=${arg_WORKLOAD}"
            "-DCONFIG=$<CONFIG>" "-DMODE=${arg_MODE}" "-DOPTIONS=${options}" "-DREVISION=${arg_AGAINST}"
            -P "${module_dir}/profiling/scripts/${script}.cmake")
  set_tests_properties("${arg_NAME}" PROPERTIES
    RUN_SERIAL TRUE
    LABELS profiling
    SKIP_REGULAR_EXPRESSION "pprofkit: skipped: ")
  set_property(GLOBAL APPEND PROPERTY _profiling_gated_workloads ${arg_WORKLOAD})
endfunction()
