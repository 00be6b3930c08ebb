#include "start/recorder_launch.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include <pprofkit/pprofkit.h>

#include "core/kernel_signals.hpp"
#include "core/system.hpp"

// The C library's clone by its other name. ThreadSanitizer would take clone itself for a fork.
extern "C" int __clone(int (*start)(void*), void* stack, int flags, void* argument, ...);

namespace pprofkit::runtime {
namespace {

constexpr int address_descriptor = 3;
constexpr std::size_t max_variables = 8192;

struct Launch {
  char recorder[PATH_MAX];
  char mode_variable[64];
  char output_variable[PATH_MAX + 32];
  char workload_variable[320];
  const char* environment[max_variables];
  std::size_t variable_count;
  const char* arguments[5];
  int address_pipe;
  int error;
  alignas(16) char go_between_stack[65536];
  alignas(16) char recorder_stack[65536];
};

bool try_folder(Launch& launch, const char* folder, std::size_t size, const char* rest) {
  if (size == 0 || size >= sizeof launch.recorder) {
    return false;
  }
  std::memcpy(launch.recorder, folder, size);
  return join_text(launch.recorder + size, sizeof launch.recorder - size, {rest}) &&
         access(launch.recorder, X_OK) == 0;
}

bool find_recorder(Launch& launch) {
  if (const char* named = secure_getenv("PPROFKIT_RECORDER")) {
    return join_text(launch.recorder, sizeof launch.recorder, {named});
  }
  Dl_info own;
  char library[PATH_MAX];
  if (dladdr(reinterpret_cast<const void*>(&find_recorder), &own) != 0 &&
      realpath(own.dli_fname, library) != nullptr &&
      try_folder(launch, library, std::strrchr(library, '/') - library, "/../bin/pprofkit")) {
    return true;
  }
  for (const char* folder = secure_getenv("PATH"); folder != nullptr;) {
    const char* end = strchrnul(folder, ':');
    if (try_folder(launch, folder, end - folder, "/pprofkit")) {
      return true;
    }
    folder = *end != '\0' ? end + 1 : nullptr;
  }
  return false;
}

void add_variable(Launch& launch, const char* variable) {
  if (launch.variable_count + 1 < max_variables) {
    launch.environment[launch.variable_count++] = variable;
  }
}

void prepare_environment(Launch& launch, const RecorderDefaults& defaults) {
  const auto unset = [](const char* name) {
    const char* value = secure_getenv(name);
    return value == nullptr || *value == '\0';
  };
  if (defaults.modes != 0 && unset("PPROFKIT_MODE")) {
    const auto name = [&](unsigned mode, const char* text) {
      return (defaults.modes & mode) != 0 ? text : "";
    };
    join_text(launch.mode_variable, sizeof launch.mode_variable,
              {"PPROFKIT_MODE=", name(PPROFKIT_MODE_CPU, "cpu,"), name(PPROFKIT_MODE_MEM, "mem,"),
               name(PPROFKIT_MODE_TRACE, "trace,"), name(PPROFKIT_MODE_WALL, "wall,"),
               name(PPROFKIT_MODE_LOCK, "lock,")});
    add_variable(launch, launch.mode_variable);
  }
  if (defaults.folder != nullptr && unset("PPROFKIT_OUTPUT")) {
    join_text(launch.output_variable, sizeof launch.output_variable, {"PPROFKIT_OUTPUT=", defaults.folder});
    add_variable(launch, launch.output_variable);
  }
  if (defaults.workload != nullptr && unset("PPROFKIT_WORKLOAD")) {
    join_text(launch.workload_variable, sizeof launch.workload_variable,
              {"PPROFKIT_WORKLOAD=", defaults.workload});
    add_variable(launch, launch.workload_variable);
    if (defaults.during && unset("PPROFKIT_DURING")) {
      add_variable(launch, "PPROFKIT_DURING=1");
    }
  }
  // A set-user-id program must not let its caller steer a recorder, and no recorder may preload us in turn.
  const bool trusted = getauxval(AT_SECURE) == 0;
  for (char** variable = environ; trusted && variable != nullptr && *variable != nullptr; ++variable) {
    if (std::strncmp(*variable, "LD_PRELOAD=", std::strlen("LD_PRELOAD=")) != 0) {
      add_variable(launch, *variable);
    }
  }
}

// These two share our memory while we stand still, as after vfork.
int become_recorder(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  if (launch.address_pipe == address_descriptor) {
    syscall(SYS_fcntl, address_descriptor, F_SETFD, 0);
  } else {
    syscall(SYS_dup3, launch.address_pipe, address_descriptor, 0);
  }
  syscall(SYS_setsid);
  syscall(SYS_execve, launch.recorder, launch.arguments, launch.environment);
  launch.error = errno;
  return 1;
}

int go_between(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  if (__clone(become_recorder, std::end(launch.recorder_stack), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch) <
      0) {
    launch.error = errno;
  }
  return 0;
}

// The go-between sends no SIGCHLD and is invisible to a plain wait(); its child, the recorder, is orphaned.
void spawn(Launch& launch) {
  const SignalsBlocked blocked;
  // A subreaper would be given the orphan.
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  const int child = __clone(go_between, std::end(launch.go_between_stack), CLONE_VM | CLONE_VFORK, &launch);
  if (child < 0) {
    launch.error = errno;
  } else {
    syscall(SYS_wait4, child, nullptr, __WCLONE, nullptr);
  }
  prctl(PR_SET_CHILD_SUBREAPER, is_subreaper);
}

// A recorder that cannot start says why itself, and closes the pipe.
bool read_address(int pipe, char (&address)[max_address_size]) {
  long size = 0;
  do {
    size = syscall(SYS_read, pipe, address, sizeof address - 1);
  } while (size < 0 && errno == EINTR);
  address[size > 0 ? size : 0] = '\0';
  return size > 0;
}

bool run_launch(Launch& launch, const RecorderDefaults& defaults, char (&address)[max_address_size]) {
  if (!find_recorder(launch)) {
    complain(
        {"nothing is recorded, because the pprofkit program is neither in ../bin from libpprofkit.so nor on "
         "PATH. Install it, or set PPROFKIT_RECORDER to its path."});
    return false;
  }
  prepare_environment(launch, defaults);
  const Digits pid(getpid());
  launch.arguments[0] = "pprofkit";
  launch.arguments[1] = "record";
  launch.arguments[2] = "--started-by";
  launch.arguments[3] = pid.data();
  int ends[2];
  if (syscall(SYS_pipe2, ends, O_CLOEXEC) != 0) {
    complain({"nothing is recorded, because no pipe can be made: ", strerrordesc_np(errno)});
    return false;
  }
  launch.address_pipe = ends[1];
  spawn(launch);
  syscall(SYS_close, ends[1]);
  const bool started = read_address(ends[0], address);
  syscall(SYS_close, ends[0]);
  if (launch.error != 0) {
    complain({"nothing is recorded, because ", launch.recorder, " cannot be run: ",
              strerrordesc_np(launch.error), ". Set PPROFKIT_RECORDER to the pprofkit program."});
  }
  return started;
}

}  // namespace

bool launch_recorder(const RecorderDefaults& defaults, char (&address)[max_address_size]) {
  auto* launch = static_cast<Launch*>(map_memory(sizeof(Launch)));
  if (launch == nullptr) {
    complain({"nothing is recorded, because there is no memory to start a recorder."});
    return false;
  }
  const bool started = run_launch(*launch, defaults, address);
  munmap(launch, sizeof *launch);
  return started;
}

}  // namespace pprofkit::runtime
