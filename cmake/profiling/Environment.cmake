# The twin is configured later than the normal build, perhaps from another shell or without its preset. So the normal
# build keeps the part of its environment that configuring depends on, and the twin is configured in that.

include_guard(GLOBAL)

# Sets, in the caller, regular expressions for the names of:
#   toolchain_names  the variables that choose tools and flags, or say where to search
#   secret_names     those that are never kept, in upper case
#   momentary_names  those that describe one command, and not the project's surroundings
function(_profiling_environment_names)
  string(JOIN "|" toolchain PATH CC CXX FC OBJC OBJCXX "ASM[A-Z_-]*" "CUDA[A-Z_]*" "HIP[A-Z_]*" AR AS LD NM RANLIB
    "(C|CXX|CPP|LD|F|OBJC|OBJCXX)FLAGS" CPATH "(C|CPLUS)_INCLUDE_PATH" "(LD_)?LIBRARY_PATH" COMPILER_PATH
    GCC_EXEC_PREFIX SDKROOT "CMAKE_.*" "PKG_CONFIG.*" ".*_ROOT" "CONDA_(PREFIX|BUILD_SYSROOT)" CONAN_HOME
    "VCPKG_(.*_TRIPLET|OVERLAY_.*)" "NIX_(CC|BINTOOLS|CFLAGS|LDFLAGS|HARDENING|PKG_CONFIG).*")
  set(toolchain_names "^(${toolchain})$" PARENT_SCOPE)
  set(secret_names "TOKEN|KEY|PASSW|PASSPHRASE|SECRET|CREDENTIAL|COOKIE|AUTH($|[^O]|ORIZ)|(^|_)(PASS|PWD|PW|PAT)($|_)"
      PARENT_SCOPE)
  set(momentary_names "^(_|OLDPWD|SHLVL|MAKE(FLAGS|LEVEL)|MFLAGS|CMAKE_BUILD_PARALLEL_LEVEL|PPROFKIT_MODE)$"
      PARENT_SCOPE)
endfunction()

function(_profiling_variables_in_environment out)
  execute_process(COMMAND env OUTPUT_VARIABLE text ERROR_QUIET)
  string(REGEX MATCHALL "\n[A-Za-z_][A-Za-z0-9_.+-]*=" starts "\n${text}")
  string(REGEX REPLACE "[\n=]" "" starts "${starts}")
  set(names "")
  foreach(name IN LISTS starts)
    # Otherwise it was a line of another variable's value.
    if(DEFINED ENV{${name}})
      list(APPEND names "${name}")
    endif()
  endforeach()
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

function(_profiling_note_list_file variable access folder file)
  if(access STREQUAL "MODIFIED_ACCESS")
    set_property(GLOBAL APPEND PROPERTY _profiling_list_files "${file}")
  endif()
endfunction()

# As early as possible, since the twin repeats the project's own changes to the environment.
function(_profiling_remember_environment)
  _profiling_variables_in_environment(names)
  set_property(GLOBAL PROPERTY _profiling_environment "${names}")
  foreach(name IN LISTS names)
    set_property(GLOBAL PROPERTY _profiling_environment_${name} "$ENV{${name}}")
  endforeach()
  variable_watch(CMAKE_CURRENT_LIST_DIR _profiling_note_list_file)
endfunction()

# The files that CMake has read since this module, and the folders that hold those it read before.
function(_profiling_cmake_code out)
  _profiling_layout()
  get_property(places GLOBAL PROPERTY _profiling_list_files)
  _profiling_toolchain_file(toolchain_file)
  list(APPEND places "${CMAKE_SOURCE_DIR}" "${toolchain_file}" ${CMAKE_MODULE_PATH}
       ${CMAKE_PROJECT_TOP_LEVEL_INCLUDES})
  get_property(packages GLOBAL PROPERTY PACKAGES_FOUND)
  foreach(package IN LISTS packages)
    list(APPEND places "${${package}_DIR}" "${CMAKE_ROOT}/Modules/Find${package}.cmake")
  endforeach()

  _profiling_regex_literal(cmakes "${CMAKE_ROOT}/Modules/")
  _profiling_regex_literal(ours "${module_dir}")
  list(FILTER places INCLUDE REGEX "^/")
  list(FILTER places EXCLUDE REGEX "^${cmakes}[^F]|^${ours}(/|$)|/CMakeFiles/")
  list(REMOVE_DUPLICATES places)
  set(${out} "${places}" PARENT_SCOPE)
endfunction()

# The arguments after `places` are grep's patterns.
function(_profiling_search_cmake_code out places)
  # A file that is given by its path is searched whatever it is called.
  set(filters --include=CMakeLists.txt --include=*.cmake --exclude=cmake_install.cmake --exclude=CTestTestfile.cmake)
  foreach(place IN LISTS places)
    if(NOT place MATCHES "(\\.cmake|/CMakeLists\\.txt)$" AND NOT IS_DIRECTORY "${place}")
      cmake_path(GET place FILENAME name)
      list(APPEND filters "--include=${name}")
    endif()
  endforeach()
  foreach(folder IN ITEMS .git CMakeFiles node_modules _twin _tools _runtime _profile)
    list(APPEND filters --exclude-dir=${folder})
  endforeach()
  execute_process(COMMAND env LC_ALL=C grep -raoh ${filters} ${ARGN} -- ${places} OUTPUT_VARIABLE found ERROR_QUIET)
  string(REGEX MATCHALL "[^\n]+" found "${found}")
  list(REMOVE_DUPLICATES found)
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

# The variables that the project's CMake code names, whether they are set or not.
function(_profiling_named_variables out present)
  _profiling_cmake_code(places)
  _profiling_search_cmake_code(named "${places}" -E -e "\\<ENV(\\{| +)([A-Za-z_][A-Za-z0-9_]*[$@]?|[$@])")
  list(TRANSFORM named REPLACE "^ENV[{ ]+" "")
  # Where it computes a name, as in $ENV{${option}}, any of its words may be one.
  if(named MATCHES "[$@]" AND NOT present STREQUAL "")
    list(TRANSFORM present PREPEND "-e" OUTPUT_VARIABLE patterns)
    _profiling_search_cmake_code(words "${places}" -wF ${patterns})
    list(APPEND named ${words})
    foreach(start IN LISTS named)
      if(start MATCHES "^(.+)[$@]$")
        set(completed "${present}")
        list(FILTER completed INCLUDE REGEX "^${CMAKE_MATCH_1}")
        list(APPEND named ${completed})
      endif()
    endforeach()
    list(FILTER named EXCLUDE REGEX "[$@]")
  endif()
  get_property(packages GLOBAL PROPERTY PACKAGES_FOUND)
  list(TRANSFORM packages APPEND _DIR)
  set(${out} ${named} ${packages} PARENT_SCOPE)
endfunction()

# Sets kept_names, kept_directory and, for each of the names that had a value, kept_<name>.
macro(_profiling_read_kept_environment)
  set(kept_names "")
  include("${settings_dir}/private/environment.cmake" OPTIONAL)
endmacro()

function(_profiling_write_environment)
  _profiling_layout()
  _profiling_environment_names()
  get_property(present GLOBAL PROPERTY _profiling_environment)
  _profiling_named_variables(named "${present}")

  # What was once found through a search path stays in the cache, also when make configures again without that path.
  set(kept_names "")
  if(DEFINED CACHE{CMAKE_CACHEFILE_DIR})
    _profiling_read_kept_environment()
  endif()
  set(names ${present} ${kept_names})
  list(FILTER names INCLUDE REGEX "${toolchain_names}")
  list(APPEND names ${named})
  list(FILTER names EXCLUDE REGEX "${momentary_names}")
  list(REMOVE_DUPLICATES names)
  list(SORT names)

  set(code "")
  set(written "")
  foreach(name IN LISTS names)
    get_property(value GLOBAL PROPERTY _profiling_environment_${name})
    string(TOUPPER "${name}" upper_name)
    if(upper_name MATCHES "${secret_names}" OR "${value}" MATCHES "://[^/ ]+@")
      continue()
    endif()
    list(APPEND written "${name}")
    if(name IN_LIST present)
      _profiling_append_set(code kept_${name} "${value}")
    elseif(DEFINED kept_${name} AND name MATCHES "${toolchain_names}")
      _profiling_append_set(code kept_${name} "${kept_${name}}")
    endif()
  endforeach()
  _profiling_append_set(code kept_names "${written}")
  file(REAL_PATH /proc/self/cwd directory)
  _profiling_append_set(code kept_directory "${directory}")

  file(MAKE_DIRECTORY "${settings_dir}/private")
  file(CHMOD "${settings_dir}/private" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  _profiling_write("${settings_dir}/private/environment.cmake" "${code}")
  file(CHMOD "${settings_dir}/private/environment.cmake" PERMISSIONS OWNER_READ OWNER_WRITE)
endfunction()
