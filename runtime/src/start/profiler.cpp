// When recording starts and stops: at load, with a Profiler, in an instrumented main, and at exit.

#include "start/profiler.hpp"

#include <pprofkit/pprofkit.h>
#include <pprofkit/probe.h>
#include <sys/single_threaded.h>

#include <cstdlib>

#include "core/benchmark_report.hpp"
#include "core/modules.hpp"
#include "core/next.hpp"
#include "core/session.hpp"
#include "gperftools/engine.hpp"
#include "heap/allocator.hpp"
#include "heap/looks.hpp"
#include "heap/plugins.hpp"
#include "start/recorder_launch.hpp"
#include "start/recording.hpp"

namespace pprofkit::runtime {
namespace {

PPROFKIT_NEXT Next<void(int)> next_exit{"_exit"};
PPROFKIT_NEXT Next<int(int, int)> next_daemon{"daemon"};

Mutex start_mutex;
pthread_once_t loaded = PTHREAD_ONCE_INIT;
pid_t recorder_started_by;  // That process waits for the files.
std::uint64_t recordings_started;

bool is_set(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr && *value != '\0';
}

bool switched_off() {
  const char* mode = secure_getenv("PPROFKIT_MODE");
  return mode != nullptr && std::strcmp(mode, "off") == 0;
}

bool join_named_recording(Coverage coverage) {
  const char* address = secure_getenv(shared::session_variable);
  return address != nullptr && join_recording(address, coverage);
}

bool start_recording(const RecorderDefaults& defaults) {
  char address[max_address_size];
  if (switched_off()) {
    return false;
  }
  // Our earlier recorder may still be serving our children.
  if (recordings_started == 0 || !join_named_recording(Coverage::from_now)) {
    if (!launch_recorder(defaults, address) || !join_recording(address, Coverage::from_now)) {
      return false;
    }
    // For the programs that we run. Changing the environment is safe only with one thread.
    if (__libc_single_threaded != 0) {
      const Busy busy;
      setenv(shared::session_variable, address, 1);
    }
  }
  recorder_started_by = getpid();
  ++recordings_started;
  return true;
}

// A program with a Profiler of its own says when to start.
bool environment_asks_for_recording() {
  const bool continuous = is_set("PPROFKIT_LISTEN") || is_set("PPROFKIT_EVERY") || is_set("PPROFKIT_PUSH");
  return (continuous || (is_set("PPROFKIT_MODE") && !executable_imports("pprofkit_profiler_start"))) &&
         !executable_imports("pprofkit_main_enter");
}

void finish_at_exit(int, void*) {
  // Whoever holds it is starting or stopping already, and may be this very thread.
  if (start_mutex.try_lock()) {
    leave_recording(Leaving::for_exit, recorder_started_by == getpid());
    start_mutex.unlock();
  }
}

void load() {
  const KeepErrno keep_errno;
  find_next_functions();
  name_benchmark_report();
  prepare_allocator_hooks();
  prepare_plugins();
  this_thread();
  install_fork_handlers();
  pthread_atfork(nullptr, nullptr, [] { start_mutex.reset(); });
  // Registered before the loader's own, so it runs after every library's destructors.
  on_exit(finish_at_exit, nullptr);
  at_quick_exit(note_sudden_exit);
  if (!join_named_recording(Coverage::whole_process) && environment_asks_for_recording()) {
    start_recording({});
  }
  end_early_allocations();
}

// Another library's constructor may start a Profiler before ours has run.
__attribute__((constructor)) void ensure_loaded() {
  pthread_once(&loaded, load);
}

// The number of the recording that this call started, or 0.
std::uint64_t start_unless_running(const RecorderDefaults& defaults) {
  ensure_loaded();
  const KeepErrno keep_errno;
  const Lock lock(start_mutex);
  return !has_joined() && start_recording(defaults) ? recordings_started : 0;
}

}  // namespace

void follow_new_limits() {
  const KeepErrno keep_errno;
  if (start_mutex.try_lock()) {
    if (!fit_recording_to_limits()) {
      leave_recording(Leaving::to_go_on, recorder_started_by == getpid());
    }
    start_mutex.unlock();
  }
}

PPROFKIT_EXPORT int pprofkit_profiler_start(pprofkit_profiler* profiler, unsigned modes, const char* folder) {
  profiler->opaque[0] = start_unless_running({.modes = modes, .folder = folder});
  return current_arena() != nullptr ? 1 : 0;
}

PPROFKIT_EXPORT void pprofkit_profiler_stop(pprofkit_profiler* profiler) {
  if (profiler->opaque[0] == 0) {
    return;
  }
  const Lock lock(start_mutex);
  if (profiler->opaque[0] == recordings_started) {
    leave_recording(Leaving::to_go_on, true);
  }
  profiler->opaque[0] = 0;
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_main_enter(const char* workload, int during) {
  static std::atomic<bool> entered;
  if (!entered.exchange(true)) {
    start_unless_running({.workload = workload, .during = during != 0});
  }
}

PPROFKIT_EXPORT void _exit(int status) {
  finish_gperftools_before_exit(status);
  note_sudden_exit();
  next_exit.call(status);
  __builtin_unreachable();
}

PPROFKIT_EXPORT void _Exit(int status) noexcept {
  _exit(status);
}

// The parent exits inside the C library, where no hook sees it.
PPROFKIT_EXPORT int daemon(int keeps_folder, int keeps_streams) noexcept {
  wait_for_look_at_exit();
  return next_daemon.call(keeps_folder, keeps_streams);
}

PPROFKIT_EXPORT void pprofkit_snapshot() {
  const KeepErrno keep_errno;
  const Busy busy;
  if (shared::Arena* arena = current_arena()) {
    ++arena->snapshots_requested;
    shared::ring_doorbell(*arena);
  }
}

}  // namespace pprofkit::runtime
