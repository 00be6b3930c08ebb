# Each test_* function in these scripts is a test. They use the first cmake on PATH, so another version can be
# tried by putting it there.

# For the tests that build pprofkit on demand: the same command lines as here, so that ccache has the objects.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(same_settings "")
foreach(name IN ITEMS CMAKE_BUILD_TYPE PPROFKIT_UNITY PPROFKIT_WERROR PPROFKIT_CCACHE
                      CMAKE_C_COMPILER CMAKE_C_COMPILER_LAUNCHER CMAKE_C_FLAGS CMAKE_C_FLAGS_${build_type}
                      CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_${build_type}
                      CMAKE_EXE_LINKER_FLAGS)
  string(APPEND same_settings "set(${name} [==[$CACHE{${name}}]==] CACHE STRING \"\" FORCE)\n")
endforeach()
file(GENERATE OUTPUT same_settings.cmake CONTENT "${same_settings}")

set(topics targets workloads choosing servers twin surroundings packages sameness habits rebuilds comparing revisions
           memory)
# Ordinary programs cannot link sanitized libraries.
if(NOT PPROFKIT_SANITIZE)
  list(APPEND topics installing fetching)
endif()

cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
foreach(topic IN LISTS topics)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${topic}.sh)
  file(STRINGS ${topic}.sh functions REGEX "^test_[a-z0-9_]+\\(\\)")
  list(TRANSFORM functions REPLACE "^test_([a-z0-9_]+).*" "\\1")
  foreach(name IN LISTS functions)
    add_test(NAME cmake.${topic}.${name}
      COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" "${PROJECT_BINARY_DIR}" ${topic} ${name})
    set_tests_properties(cmake.${topic}.${name} PROPERTIES
      ENVIRONMENT_MODIFICATION "PATH=path_list_append:${cmake_folder}"
      TIMEOUT 1800)
  endforeach()
endforeach()
