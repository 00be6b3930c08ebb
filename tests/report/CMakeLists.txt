pprofkit_add_test(report_test
  SOURCES
    check_test.cpp
    fetch_test.cpp
    formats_test.cpp
    json_test.cpp
    options_test.cpp
    other_profilers_test.cpp
    other_tools_test.cpp
    public_profiles_test.cpp
    reference.cpp
    reports.cpp
    sources_test.cpp
    statistics_test.cpp
  LIBRARIES pprofkit_check pprofkit_report pprofkit_net PkgConfig::RE2
  DEPENDS pprofkit
  TIMEOUT 900)
