#[=======================================================================[.rst:
Profiling
---------

Adds targets that profile the project's programs. They build and run a *twin*: the same project, configured a
second time under ``<build>/pprof``, optimised and compiled through pprofkit's instrumenter. The sources and the
normal build do not change. The full manual is pprofkit's ``docs/cmake.md``.

For each ``<mode>`` of ``cpu``, ``mem``, ``trace``, ``wall`` and ``lock``; append ``-<name>`` for a workload other than
the first:

``prep-pprof-<mode>``
  Builds the twin.
``pprof-<mode>``
  Also runs it, prints a summary and fills ``<build>/pprof/<name>/<mode>/``.
``pprof-viz-<mode>``
  Also shows the result.
``pprof-open-<mode>``
  Shows the last result again, without building or running the program.
``pprof-baseline-<mode>``, ``pprof-diff-<mode>``
  Save runs to compare with; compare with them, or else with the run before.
``pprof-compare-<mode>``
  Runs the working tree and the git revision ``PROFILING_AGAINST`` in turn, and tells which is faster.

``pprof-leaks`` lists what the program can no longer reach when it exits, and fills ``<build>/pprof/<name>/leaks/``. It
also has ``prep-pprof-leaks`` and ``pprof-viz-leaks``.

.. command:: profiling_add

  Describes a workload. It is not needed in a project with one executable::

    profiling_add(<target> [NAME <name>]
                  [ARGS <arg>...] [WORKING_DIRECTORY <dir>] [ENVIRONMENT <name=value>...]
                  [INPUT_FILE <file>] [TEST <test>] [DEPENDS <target>...]
                  [FUNCTIONS <pattern>...] [EXCLUDE <pattern>...] [TASKS <pattern>...] [DURING <pattern>...]
                  [LABEL <pattern> <key> <expression>]...
                  [ALLOCATOR <pattern> <size>]... [DEALLOCATOR <pattern> <pointer>]... [SUPPRESSIONS <file>]
                  [LOAD <command>...] [READY_PORT <port>] [READY_TIMEOUT <seconds>] [DURATION <seconds>]
                  [RECORD_ARGS <arg>...] [BASELINE <dir>] [ENGINE pprofkit|gperftools] [REPEAT <count>])

  The variable ``PROFILING_<KEYWORD>`` replaces that keyword of the first workload, and ``PROFILING_TARGET``
  chooses the program.

.. command:: profiling_add_test

  Adds a CTest test that fails when a workload has become more expensive than its baseline, or than a git revision::

    profiling_add_test(NAME <test> [WORKLOAD <name>] [MODE cpu|mem|wall|lock] [MAX_INCREASE <limit>]
                       [[BASELINE <path>...] [RUNS <count>] | AGAINST <revision>] [CHECK_ARGS <arg>...])

  Or one that fails when the workload leaks::

    profiling_add_test(NAME <test> [WORKLOAD <name>] MODE leaks)

The libraries are ``Profiling::api`` (live only in the twin), ``Profiling::runtime`` (always live) and
``Profiling::profile`` (reads, edits and splits profiles).
#]=======================================================================]

if(CMAKE_VERSION VERSION_LESS 3.24)
  message(FATAL_ERROR "pprofkit needs CMake 3.24 or later, and this is ${CMAKE_VERSION}.")
endif()

# CMake gives a file that it includes for project() no policy scope. The functions keep the policies set here.
cmake_policy(PUSH)
cmake_policy(VERSION 3.24...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/profiling/Setup.cmake")
set_property(GLOBAL APPEND PROPERTY _profiling_including_directories "${CMAKE_CURRENT_SOURCE_DIR}")
cmake_policy(POP)
