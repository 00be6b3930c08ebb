find_package(nlohmann_json 3.11 REQUIRED)

add_library(pprofkit_run STATIC
  codec.cpp
  continuous.cpp
  facts.cpp
  folder.cpp
  history.cpp
  modes.cpp
  sum_of_runs.cpp)
target_link_libraries(pprofkit_run PUBLIC pprofkit_base)
target_link_libraries(pprofkit_run PRIVATE nlohmann_json::nlohmann_json)
# Many templates, run once: full optimisation would only slow the build.
target_compile_options(pprofkit_run PRIVATE -Og)
