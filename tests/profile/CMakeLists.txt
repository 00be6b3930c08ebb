find_package(rapidcheck REQUIRED)

pprofkit_add_test(profile_test
  SOURCES filter_test.cpp import_test.cpp merge_test.cpp other_tools_test.cpp pprof_test.cpp property_test.cpp
  LIBRARIES pprofkit_report rapidcheck)
