# Profiling::api, Profiling::runtime and Profiling::profile. Their files are named at the end of the configure
# step, when the PROFILING_TOOLS_* variables are final.

function(_profiling_declare_libraries)
  _profiling_layout()
  set(api_headers "${tools_prefix}/include")
  set(profile_headers "${tools_prefix}/include")
  if(checkout)
    set(api_headers "${checkout}/runtime/include")
    set(profile_headers "${checkout}/tool/profile/include")
  endif()

  # Before project(), CMake would refuse a shared library, even an imported one.
  get_property(shared_allowed GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
  set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS TRUE)
  add_library(Profiling::runtime SHARED IMPORTED GLOBAL)
  add_library(Profiling::profile SHARED IMPORTED GLOBAL)
  set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS "${shared_allowed}")

  set_target_properties(Profiling::runtime PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${api_headers}"
    INTERFACE_PROFILING_LIVE TRUE
    COMPATIBLE_INTERFACE_BOOL PROFILING_LIVE)
  set_target_properties(Profiling::profile PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${profile_headers}"
    INTERFACE_COMPILE_FEATURES cxx_std_20)

  add_library(Profiling::api INTERFACE IMPORTED GLOBAL)
  set_property(TARGET Profiling::api PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${api_headers}")
  if(NOT PROFILING_TWIN)
    # A target that links Profiling::runtime stays live when one of its libraries passes Profiling::api on.
    set_property(TARGET Profiling::api PROPERTY INTERFACE_COMPILE_DEFINITIONS
      "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:PROFILING_LIVE>>>:PPROFKIT_DISABLED>")
  endif()
endfunction()

# The runtime has to be loaded before any allocator, so it is linked as an option, ahead of all libraries. The
# linker is shown a copy without malloc and its kin: given the real one, it would drop the program's allocator.
function(_profiling_runtime_link_option out prefix)
  _profiling_quote(stand_in "${prefix}/lib/pprofkit/link/libpprofkit.so")
  set(${out} "SHELL:-Wl,--push-state,--no-as-needed ${stand_in} -Wl,--pop-state" PARENT_SCOPE)
endfunction()

function(_profiling_library_prefix out part)
  _profiling_layout()
  if(build_tools)
    set(${out} "${results_dir}/_${part}" PARENT_SCOPE)
  else()
    set(${out} "${tools_prefix}" PARENT_SCOPE)
  endif()
endfunction()

function(_profiling_locate_libraries)
  _profiling_library_prefix(prefix runtime)
  _profiling_runtime_link_option(option "${prefix}")
  set_target_properties(Profiling::runtime PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libpprofkit.so"
    IMPORTED_SONAME libpprofkit.so
    INTERFACE_LINK_OPTIONS "${option}")

  _profiling_library_prefix(prefix profile)
  set_target_properties(Profiling::profile PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libpprofkit-profile.so"
    IMPORTED_SONAME libpprofkit-profile.so)
endfunction()

# The command that runs one of scripts/*.cmake. Naming $(MAKE) is what makes make share its job slots.
function(_profiling_script_command out script)
  set(command "${CMAKE_COMMAND}" ${ARGN})
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    list(APPEND command "-DMAKE=$(MAKE)")
  endif()
  set(${out} ${command} -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/scripts/${script}.cmake" PARENT_SCOPE)
endfunction()

# The libraries end up in the user's program, so they are built by its compilers, though not with its flags.
function(_profiling_library_toolchain out)
  set(arguments "")
  _profiling_toolchain_file(toolchain_file)
  if(toolchain_file)
    list(APPEND arguments "-DCMAKE_TOOLCHAIN_FILE=${toolchain_file}")
  endif()
  foreach(language IN ITEMS C CXX)
    if(CMAKE_${language}_COMPILER AND NOT CMAKE_${language}_COMPILER_ARG1)
      list(APPEND arguments "-DCMAKE_${language}_COMPILER=${CMAKE_${language}_COMPILER}")
    endif()
  endforeach()
  set(${out} "${arguments}" PARENT_SCOPE)
endfunction()

function(_profiling_add_library_build part)
  _profiling_layout()
  _profiling_library_prefix(prefix ${part})
  _profiling_library_toolchain(toolchain)
  get_property(library TARGET Profiling::${part} PROPERTY IMPORTED_LOCATION)

  set(code "")
  _profiling_append_set(code part "${part}")
  _profiling_append_set(code part_dir "${prefix}")
  _profiling_append_set(code part_product "${library}")
  _profiling_append_set(code toolchain_arguments "${toolchain}")
  _profiling_append_set(code tools_arguments "${PROFILING_TOOLS_CMAKE_ARGS}")
  _profiling_append_set(code tools_prefix "${tools_prefix}")
  _profiling_append_set(code checkout "${checkout}")
  _profiling_write("${settings_dir}/${part}.cmake" "${code}")

  _profiling_script_command(command BuildLibrary "-DSETTINGS=${settings_dir}/${part}.cmake")
  add_custom_target(prep-pprof-${part} COMMAND ${command} BYPRODUCTS "${library}" USES_TERMINAL VERBATIM)
  add_dependencies(Profiling::${part} prep-pprof-${part})
endfunction()

# From a checkout, adds a build step for each library that the project links, and none otherwise.
function(_profiling_add_library_builds)
  _profiling_layout()
  if(NOT build_tools)
    return()
  endif()

  _profiling_targets_under(targets "${CMAKE_SOURCE_DIR}")
  set(linked "")
  foreach(target IN LISTS targets)
    foreach(property IN ITEMS LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
      get_property(libraries TARGET "${target}" PROPERTY ${property})
      string(APPEND linked " ${libraries}")
    endforeach()
  endforeach()

  foreach(part IN ITEMS runtime profile)
    if(linked MATCHES "Profiling::${part}")
      _profiling_add_library_build(${part})
    endif()
  endforeach()
endfunction()
