# shellcheck shell=bash disable=SC2154
# Programs that run until they are stopped.

# server_project KEYWORDS...: @PORT@ stands for a port that is reserved until the test ends.
server_project() {
  cc -o finder "$here/programs/server.c"
  coproc ./finder reserve
  read -r port <&"${COPROC[0]}"
  project C <<<"add_executable(server server.c)
                add_executable(client server.c)
                profiling_add(server FUNCTIONS handle ${*//@PORT@/$port})"
  configure -G Ninja
}

is_stopped() {
  fails ./finder ask "$port" 1
}

test_the_load_waits_for_the_port_and_then_the_server_is_stopped() {
  server_project ARGS serve @PORT@ LOAD client ask @PORT@ 25 READY_PORT @PORT@ READY_TIMEOUT 600
  build pprof-trace
  equal "$(hits server/trace handle)" 25
  equal "$(run_field server/trace '.processes | length')" 1
  equal "$(run_field server/trace .exit_signal)" 15
  is_stopped

  rm build/listening
  ./finder serve "$port" &
  local other=$!
  eventually test -e listening
  local status=0
  cmake --build build --target pprof-trace >log 2>&1 || status=$?
  kill "$other"
  holds $status -ne 0
  says "READY_PORT $port is already in use"
  holds ! -e build/listening
}

test_without_a_port_the_load_waits_for_a_listening_socket() {
  server_project ARGS serve @PORT@ LOAD client ask @PORT@ 5 READY_TIMEOUT 600
  build pprof-trace
  equal "$(hits server/trace handle)" 5
}

test_a_failing_load_gives_its_status_and_keeps_the_profile() {
  server_project ARGS serve @PORT@ LOAD sh -c '"exit 7"' READY_PORT @PORT@ READY_TIMEOUT 600
  build_fails pprof-cpu
  says "the LOAD command failed with status 7"
  holds -s build/pprof/server/cpu/cpu.pprof
  is_stopped

  configure -DPROFILING_LOAD=no-such-program
  build_fails pprof-cpu
  says "cannot run no-such-program"
  is_stopped
}

test_a_server_that_never_listens_is_an_error() {
  server_project ARGS serve 0 LOAD touch loaded READY_PORT @PORT@ READY_TIMEOUT 0.5
  build_fails pprof-cpu
  says "did not listen on READY_PORT $port within 0.5 s"
  configure -DPROFILING_READY_TIMEOUT=600
  PROFILING_ARGS=reserve build_fails pprof-cpu
  says "ended before it was ready"
  holds ! -e build/loaded
}

test_a_duration_ends_the_run_and_shows_progress() {
  server_project ARGS serve @PORT@ DURATION 1
  build pprof-cpu
  holds "$(run_field server/cpu .duration_ns)" -ge 900000000

  configure "-DPROFILING_LOAD=sleep;100000" "-DPROFILING_READY_PORT=$port" -DPROFILING_READY_TIMEOUT=600 \
    -DPROFILING_DURATION=0.2
  build pprof-cpu
  is_stopped

  write wait.sh <<<"until grep -q 'stops it' '$PWD/log'; do sleep 0.1; done"
  configure "-DPROFILING_LOAD=sh;$PWD/wait.sh" -DPROFILING_DURATION=600
  build pprof-cpu
  says "(Ctrl-C stops it and keeps the profile)"
}

test_a_server_that_ignores_the_request_to_stop_is_killed() {
  server_project ARGS serve @PORT@ stubborn LOAD client ask @PORT@ 2 READY_PORT @PORT@ READY_TIMEOUT 600 \
    RECORD_ARGS --grace 0.2
  build pprof-trace
  equal "$(run_field server/trace .exit_signal)" 9
  equal "$(hits server/trace handle)" 2
}

test_ctrl_c_on_a_terminal_stops_the_server_and_keeps_the_profile() {
  server_project ARGS serve @PORT@
  build prep-pprof-trace
  {
    eventually test -e build/listening
    ./finder ask "$port" 4
    printf '\003'
    eventually test -s build/pprof/server/trace/report.html
  } | env --default-signal=INT script -qc "ninja -C build pprof-trace" /dev/null >log 2>&1 || true
  equal "$(hits server/trace handle)" 4
  equal "$(run_field server/trace .exit_signal)" 2
  never_says "failed with status"
  is_stopped
}

test_a_request_to_reload_reaches_the_server_and_stops_nothing() {
  write src/listener.c <<<'#include <signal.h>
    #include <stdio.h>
    int main(void) {
      sigset_t wanted;
      sigemptyset(&wanted);
      sigaddset(&wanted, SIGHUP);
      sigaddset(&wanted, SIGUSR2);
      sigprocmask(SIG_BLOCK, &wanted, NULL);
      for (int number = 0;; sigwait(&wanted, &number)) {
        FILE* file = fopen("got", "a");
        fprintf(file, "%d ", number);
        fclose(file);
      }
    }'
  write load.sh <<<"await() { until grep -qs \"\$1\" '$PWD/build/got'; do sleep 0.05; done; }
    await 0; kill -HUP \$PPID; await '0 1'; kill -USR2 \$PPID; await '0 1 12'"
  project C <<<"add_executable(listener listener.c)
                profiling_add(listener LOAD sh $PWD/load.sh READY_TIMEOUT 0.1 DURATION 100)"
  configure -G Ninja
  build pprof-cpu
  equal "$(cat build/got)" "0 1 12 "
  equal "$(run_field listener/cpu .exit_signal)" 15
}
