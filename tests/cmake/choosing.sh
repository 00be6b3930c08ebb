# shellcheck shell=bash disable=SC2154
# The functions that a trace gets when the project names none.

# The names of the last trace's scopes.
scopes() {
  run_field app/trace '[.probes[] | select(.hits > 0) | .name] | sort | join(" ")'
}

twin_program() {
  fingerprint build/pprof/_twin/app
}

test_a_first_trace_has_main_and_the_next_has_the_phases() {
  project C <<<"add_executable(app phases.c)"
  configure
  build pprof-trace
  says "This trace has main alone"
  says "The next trace will have more"
  equal "$(scopes)" main

  build pprof-trace
  says "FUNCTIONS load mix solve"
  equal "$(scopes)" "load main mix solve"

  local built
  built=$(twin_program)
  build pprof-cpu
  equal "$(run_field app/cpu '.probes | length')" 0
  build pprof-mem
  build pprof-trace
  says "FUNCTIONS load mix solve"
  equal "$(twin_program)" "$built"
}

test_a_cpu_profile_is_enough_to_choose_from() {
  project C <<<"add_executable(app phases.c)"
  configure
  build pprof-cpu
  build pprof-trace
  equal "$(scopes)" "load main mix solve"
}

test_a_loop_that_awaits_another_thread_does_not_make_a_phase() {
  project C <<<"add_executable(app turns.c)"
  configure
  build pprof-trace
  build pprof-trace
  equal "$(scopes)" "main play"
}

test_auto_runs_the_program_first_but_not_for_a_prep() {
  project C <<<"add_executable(app phases.c)"
  configure -DPROFILING_FUNCTIONS=auto
  build prep-pprof-trace
  holds ! -e build/pprof/app/cpu
  build pprof-trace
  says "first runs in cpu mode"
  equal "$(scopes)" "load main mix solve"
  build pprof-trace
  never_says "first runs in cpu mode"
}

test_naming_main_or_any_function_opts_out() {
  project C <<<"add_executable(app phases.c)"
  configure -DPROFILING_FUNCTIONS=main
  build pprof-cpu
  build pprof-trace
  never_says "chosen automatically"
  equal "$(scopes)" main

  configure -DPROFILING_FUNCTIONS=load
  build pprof-trace
  equal "$(scopes)" "load main"
}
