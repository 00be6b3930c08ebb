# cmake -DSETTINGS=<file> -DWORKLOAD=<name> -DMODE=<mode> -P Open.cmake: fails unless the workload has a run to open.
# Before the first run there may be no pprofkit yet that could say so.

cmake_minimum_required(VERSION 3.24...4.1)
include("${SETTINGS}")

if(NOT EXISTS "${results_dir}/${WORKLOAD}/${MODE}/run.json")
  message(FATAL_ERROR "There is no ${MODE} run of ${WORKLOAD} to open. The target pprof-viz-${MODE}-${WORKLOAD} records one.")
endif()
