# cmake -DSETTINGS=<file> -DWORKLOAD=<name> -DCONFIG=<type> -DMODE=<mode> -DOPTIONS=<list> -P Gate.cmake: the command
# of a test from profiling_add_test.

cmake_minimum_required(VERSION 3.24...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/Prepare.cmake")

execute_process(COMMAND "${tools_prefix}/bin/pprofkit" workload check --mode "${MODE}"
                        --plan "${work_dir}/${WORKLOAD}.plan" ${OPTIONS}
                RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "The ${MODE} check of the workload ${WORKLOAD} failed; the reason is above.")
endif()
