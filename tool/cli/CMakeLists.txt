find_package(CLI11 REQUIRED)

add_library(pprofkit_cli STATIC
  check_command.cpp
  command.cpp
  commands.cpp
  compare_command.cpp
  completion_command.cpp
  doctor_command.cpp
  help.cpp
  help_command.cpp
  manual_page.cpp
  parse.cpp
  profile_options.cpp
  push_command.cpp
  record_command.cpp
  report_command.cpp
  service_options.cpp
  verdict_options.cpp
  view_command.cpp
  workload_command.cpp)
target_link_libraries(pprofkit_cli PUBLIC pprofkit_check pprofkit_report pprofkit_export pprofkit_base pprofkit_viewer)
target_link_libraries(pprofkit_cli PRIVATE pprofkit_doctor pprofkit_record pprofkit_workload)
target_link_libraries(pprofkit_cli PRIVATE CLI11::CLI11)
# Nothing here takes measurable time, and optimising CLI11 does.
target_compile_options(pprofkit_cli PRIVATE -O0)

add_executable(pprofkit main.cpp)
target_link_libraries(pprofkit PRIVATE pprofkit_cli)
add_dependencies(pprofkit pprofkit_runtime)

# Saves what `pprofkit <arguments>` prints as share/<file>, in the build folder and when installing.
function(_pprofkit_save_output file)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  cmake_path(GET file PARENT_PATH folder)
  set(output "${PROJECT_BINARY_DIR}/share/${file}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/${folder}")
  add_custom_command(TARGET pprofkit POST_BUILD
    COMMAND pprofkit ${ARGN} > "${output}"
    BYPRODUCTS "${output}"
    VERBATIM)
  install(FILES "${output}" DESTINATION "share/${folder}")
endfunction()

_pprofkit_save_output(man/man1/pprofkit.1 help --man)
_pprofkit_save_output(bash-completion/completions/pprofkit completion bash)
_pprofkit_save_output(zsh/site-functions/_pprofkit completion zsh)
_pprofkit_save_output(fish/vendor_completions.d/pprofkit.fish completion fish)
