# Carries the automatic choice of functions into the twin. `pprofkit workload` makes it after a run.

include_guard(GLOBAL)

# Only a trace takes up a new choice, so that no other mode rebuilds for it. CHOOSING is as for `pprofkit workload`.
function(take_up_choice)
  set(taken "${work_dir}/${WORKLOAD}.automatic.json")
  if(CHOOSING STREQUAL "no")
    file(REMOVE "${taken}")
  elseif(MODE STREQUAL "trace")
    _profiling_read_if_present(choice "${results_dir}/${WORKLOAD}/choice.json")
    string(JSON type ERROR_VARIABLE ignored TYPE "${choice}" functions)
    set(functions "[]")
    if(type STREQUAL "ARRAY")
      string(JSON functions GET "${choice}" functions)
    endif()
    _profiling_write("${taken}" "{\"name\": \"${WORKLOAD}\", \"automatic\": ${functions}}")
  endif()
endfunction()

# Adds every workload's choice to the selection's JSON array of workloads.
function(add_choices workloads_variable)
  string(REGEX REPLACE "[ \n]*]$" "" workloads "${${workloads_variable}}")
  foreach(name IN LISTS workload_names)
    _profiling_read_if_present(entry "${work_dir}/${name}.automatic.json")
    if(NOT entry STREQUAL "")
      string(APPEND workloads ",\n    ${entry}")
    endif()
  endforeach()
  set(${workloads_variable} "${workloads}\n  ]" PARENT_SCOPE)
endfunction()
