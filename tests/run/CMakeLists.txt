pprofkit_add_test(run_test SOURCES facts_test.cpp history_test.cpp modes_test.cpp run_test.cpp LIBRARIES pprofkit_report)
