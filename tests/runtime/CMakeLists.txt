add_subdirectory(subjects)

pprofkit_add_test(runtime_test
  SOURCES
    cpu_test.cpp
    fiber_test.cpp
    gate_test.cpp
    gperftools_test.cpp
    heap_test.cpp
    label_test.cpp
    leak_test.cpp
    lock_test.cpp
    limits_test.cpp
    linking_test.cpp
    losses_test.cpp
    meter_test.cpp
    openmp_test.cpp
    passed_signals_test.cpp
    plugin_heap_test.cpp
    process_test.cpp
    profiler_test.cpp
    recorded.cpp
    resident_test.cpp
    scopes_test.cpp
    short_run_test.cpp
    signal_test.cpp
    stack_test.cpp
    walk_test.cpp
    wall_test.cpp
  LIBRARIES pprofkit_record
  DEPENDS pprofkit runtime_subjects
  # The stated errors hold for a thread that has a processor to itself. See docs/accuracy.md.
  ALONE "ShortRun*:Errors.OfCpuTime*")

pprofkit_add_test(attach_test
  SOURCES attach_test.cpp recorded.cpp
  LIBRARIES pprofkit_record
  DEPENDS pprofkit pprofkit_runtime subject_attached subject_attached_static subject_processes subject_library plugin_a plugin_b)
