# Inside the twin: sends every compilation through the instrumenter and links the runtime.

function(_profiling_instrument_compilation target)
  _profiling_layout()
  get_property(rule_launcher TARGET "${target}" PROPERTY RULE_LAUNCH_COMPILE)
  separate_arguments(rule_launcher UNIX_COMMAND "${rule_launcher}")
  # A rule's launcher would stand outside ours, and a cache there would not see the choice of functions. One
  # with placeholders only works as a rule.
  set_property(TARGET "${target}" PROPERTY RULE_LAUNCH_COMPILE "")
  if(rule_launcher MATCHES "<[A-Z_]+>")
    set(rule_launcher "")
  endif()

  foreach(language IN ITEMS C CXX)
    get_property(launcher TARGET "${target}" PROPERTY ${language}_COMPILER_LAUNCHER)
    if("${launcher}" STREQUAL "")
      set(launcher "${rule_launcher}")
    endif()
    set_property(TARGET "${target}" PROPERTY ${language}_COMPILER_LAUNCHER
      "${tools_prefix}/bin/pprofkit-instrument" --selection "${twin_dir}/profiling/selection.json"
      --state "${twin_dir}/profiling/state" -- ${launcher})
    foreach(checker IN ITEMS CLANG_TIDY CPPCHECK CPPLINT INCLUDE_WHAT_YOU_USE)
      set_property(TARGET "${target}" PROPERTY ${language}_${checker} "")
    endforeach()
  endforeach()

  # For the forecast of patterns that will give no probe.
  set_property(TARGET "${target}" PROPERTY EXPORT_COMPILE_COMMANDS ON)

  # Optimising and NDEBUG bring warnings that the normal build never saw, and -Werror would make them fatal.
  set(flags "-g -w -fasynchronous-unwind-tables")
  get_property(directory TARGET "${target}" PROPERTY SOURCE_DIR)
  get_directory_property(build_type DIRECTORY "${directory}" DEFINITION CMAKE_BUILD_TYPE)
  if(build_type STREQUAL "Debug" AND NOT _PROFILING_BUILD_TYPE STREQUAL "Debug")
    # The project insists on its build type.
    string(APPEND flags " -O2")
  endif()
  list(JOIN PROFILING_FLAGS " " extra_flags)
  string(REPLACE ">" "$<ANGLE-R>" extra_flags "${extra_flags}")
  # A profile needs lines and inlined calls, not gcc's costly search for variables in optimised code. Plain
  # -fno-var-tracking would also blur where an inlined call starts.
  set_property(TARGET "${target}" APPEND PROPERTY COMPILE_OPTIONS
    "$<$<OR:$<COMPILE_LANG_AND_ID:C,GNU>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:-fno-var-tracking-assignments>"
    "$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:${flags} ${extra_flags}>")
endfunction()

# Whether the project's last word on a target's optimisation is -O0, and the user has not chosen a level.
function(_profiling_is_unoptimised out target)
  set(${out} FALSE PARENT_SCOPE)
  if(_PROFILING_BUILD_TYPE STREQUAL "Debug" OR " ${PROFILING_FLAGS}" MATCHES "[ ;]-O")
    return()
  endif()
  get_property(directory TARGET "${target}" PROPERTY SOURCE_DIR)
  get_property(old_style_options TARGET "${target}" PROPERTY COMPILE_FLAGS)
  get_property(options TARGET "${target}" PROPERTY COMPILE_OPTIONS)
  get_directory_property(build_type DIRECTORY "${directory}" DEFINITION CMAKE_BUILD_TYPE)
  string(TOUPPER "${build_type}" build_type)

  # What another generator expression will give is not known yet, so it counts for nothing.
  string(REGEX REPLACE "\\$<\\$<COMPILE_LANGUAGE:[C,X]+>:([^<>]*)>" "\\1" options "${options}")
  string(GENEX_STRIP "${options}" options)
  foreach(language IN ITEMS C CXX)
    get_directory_property(for_type DIRECTORY "${directory}" DEFINITION CMAKE_${language}_FLAGS_${build_type})
    string(REPLACE ";" " " words " ${for_type} ${old_style_options} ${options}")
    string(REGEX MATCHALL "[ :]-O[0-9a-z]*" levels "${words}")
    if(levels MATCHES "-O0$")
      set(${out} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# The twin is configured quietly, so the warning is left to the script that builds it.
function(_profiling_list_unoptimised targets)
  set(found "")
  foreach(target IN LISTS targets)
    _profiling_is_unoptimised(unoptimised "${target}")
    if(unoptimised)
      list(APPEND found "${target}")
    endif()
  endforeach()
  file(WRITE "${CMAKE_BINARY_DIR}/profiling/unoptimised.txt" "${found}")
endfunction()

function(_profiling_link_runtime target)
  _profiling_layout()
  _profiling_runtime_link_option(runtime "${tools_prefix}")
  _profiling_quote(run_path "${tools_prefix}/lib")
  list(JOIN PROFILING_FLAGS " " extra_flags)
  get_property(options TARGET "${target}" PROPERTY LINK_OPTIONS)
  set_property(TARGET "${target}" PROPERTY LINK_OPTIONS
    "${runtime}" "${options}" "SHELL:-Xlinker -rpath -Xlinker ${run_path} ${extra_flags}")

  # The twin runs where it is built, and must not load an installed copy of the project's libraries.
  set_target_properties("${target}" PROPERTIES SKIP_BUILD_RPATH FALSE BUILD_WITH_INSTALL_RPATH FALSE)

  get_property(type TARGET "${target}" PROPERTY TYPE)
  foreach(language IN ITEMS C CXX)
    get_property(launcher TARGET "${target}" PROPERTY ${language}_LINKER_LAUNCHER)
    if(type STREQUAL "EXECUTABLE")
      list(PREPEND launcher "${tools_prefix}/bin/pprofkit-instrument" link --)
    endif()
    set_property(TARGET "${target}" PROPERTY ${language}_LINKER_LAUNCHER
      /bin/sh "${module_dir}/profiling/scripts/link.sh" ${launcher})
  endforeach()
endfunction()

# The wrapper is compiled here, outside the target, so that neither the target's flags nor its languages matter.
function(_profiling_wrap_main target PPROFKIT_WORKLOAD PPROFKIT_DURING)
  _profiling_layout()
  get_property(directory TARGET "${target}" PROPERTY SOURCE_DIR)
  foreach(language IN ITEMS C CXX)
    get_directory_property(compiler DIRECTORY "${directory}" DEFINITION CMAKE_${language}_COMPILER)
    get_directory_property(words DIRECTORY "${directory}" DEFINITION CMAKE_${language}_COMPILER_ARG1)
    if(compiler)
      break()
    endif()
  endforeach()
  if(NOT compiler)
    return()
  endif()
  separate_arguments(words UNIX_COMMAND "${words}")

  # Not named .c, which a project that globs its folders would pick up.
  set(stem "${twin_dir}/profiling/main-${PPROFKIT_WORKLOAD}-${PPROFKIT_DURING}")
  configure_file("${module_dir}/../templates/main_wrapper.c.in" "${stem}.source" @ONLY)
  if("${stem}.source" IS_NEWER_THAN "${stem}.o")
    execute_process(COMMAND "${compiler}" ${words} -x c -O2 -fPIC -c "${stem}.source" -o "${stem}.o"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set_property(TARGET "${target}" APPEND PROPERTY LINK_OPTIONS
    "-Wl,--wrap=main,--wrap=_ZN7testing4TestC2Ev,--wrap=_ZN7testing4TestD2Ev" "${stem}.o")
  set_property(TARGET "${target}" APPEND PROPERTY LINK_DEPENDS "${stem}.o")
endfunction()

# The folders of a target's sources and headers, where they lie outside the source folder.
function(_profiling_append_roots roots_variable target)
  set(roots "${${roots_variable}}")
  get_property(directory TARGET "${target}" PROPERTY SOURCE_DIR)
  get_property(folders TARGET "${target}" PROPERTY SOURCES)
  get_property(includes TARGET "${target}" PROPERTY INCLUDE_DIRECTORIES)
  get_property(offered TARGET "${target}" PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  list(FILTER folders INCLUDE REGEX "^/|\\.\\./")
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  list(APPEND includes ${offered})
  list(TRANSFORM includes REPLACE "^\\$<BUILD_INTERFACE:([^<>]*)>$" "\\1")
  list(FILTER includes EXCLUDE REGEX "^/(usr|opt|nix)/")
  list(PREPEND folders "${directory}")
  list(APPEND folders ${includes})
  list(FILTER folders EXCLUDE REGEX "[<>]|^$")
  list(REMOVE_DUPLICATES folders)

  foreach(folder IN LISTS folders)
    get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${directory}")
    set(covered FALSE)
    foreach(root IN LISTS roots)
      cmake_path(IS_PREFIX root "${folder}" covered)
      if(covered)
        break()
      endif()
    endforeach()
    if(NOT covered AND IS_DIRECTORY "${folder}")
      list(APPEND roots "${folder}")
    endif()
  endforeach()
  set(${roots_variable} "${roots}" PARENT_SCOPE)
endfunction()

function(_profiling_instrument_twin)
  _profiling_layout()
  include("${settings_dir}/workloads.cmake")

  _profiling_targets_of_type(linked EXECUTABLE SHARED_LIBRARY MODULE_LIBRARY)
  _profiling_targets_of_type(unlinked STATIC_LIBRARY OBJECT_LIBRARY)
  _profiling_targets_of_type(header_only INTERFACE_LIBRARY)
  set(roots "${CMAKE_SOURCE_DIR}" "${CMAKE_BINARY_DIR}")
  foreach(target IN LISTS linked unlinked header_only)
    _profiling_drop_cmake_sources("${target}")
    _profiling_append_roots(roots "${target}")
  endforeach()
  foreach(target IN LISTS linked unlinked)
    _profiling_instrument_compilation("${target}")
    _profiling_contain_outputs("${target}")
  endforeach()
  set(compiled ${linked} ${unlinked})
  _profiling_list_unoptimised("${compiled}")

  _profiling_encode_list(roots roots)
  _profiling_json_array(roots_json "${roots}")
  _profiling_write("${twin_dir}/profiling/roots.json" "${roots_json}")
  _profiling_encode(encoded_twin_dir "${twin_dir}")
  set(common_plan "twin_dir=${encoded_twin_dir}\n")
  _profiling_append_plan(common_plan source_root "${roots}")
  foreach(target IN LISTS linked)
    _profiling_link_runtime("${target}")
    string(APPEND common_plan "binary=$<TARGET_FILE:${target}>\n")
  endforeach()

  set(wrapped "")
  foreach(name IN LISTS workload_names)
    set(is_complete TRUE)
    foreach(target IN LISTS workload_${name}_targets)
      if(TARGET "${target}" OR target STREQUAL "all")
        continue()
      endif()
      # An old revision may lack the targets of the workloads that are not being compared.
      set(is_complete FALSE)
      if(NOT _PROFILING_OLD_TWIN)
        message(FATAL_ERROR "The workload ${name} needs the target ${target}, which this project does not define "
                            "in a ${CMAKE_BUILD_TYPE} build. Set PROFILING_BUILD_TYPE to one in which it does.")
      endif()
    endforeach()
    if(NOT is_complete)
      continue()
    endif()

    set(program "${workload_${name}_program}")
    if(NOT program STREQUAL "" AND NOT program IN_LIST wrapped)
      _profiling_wrap_main("${program}" "${name}" "${workload_${name}_during}")
      list(APPEND wrapped "${program}")
    endif()

    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${settings_dir}/${name}.plan.in")
    file(READ "${settings_dir}/${name}.plan.in" plan)
    file(GENERATE OUTPUT "${twin_dir}/profiling/${name}.plan" CONTENT "${plan}${common_plan}")
  endforeach()
endfunction()
