#include "doctor/checks.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "doctor/packages.hpp"
#include "record/attach/permission.hpp"
#include "record/gperftools.hpp"
#include "run/folder.hpp"
#include "shared/perf_event.hpp"

namespace pprofkit::doctor {
namespace {

namespace fs = std::filesystem;

constexpr const char* reinstall = "install pprofkit again: cmake --build build && cmake --install build";
constexpr const char* perf_events_fix =
    "sudo sysctl kernel.perf_event_paranoid=2   (in a container, also turn its seccomp filter off)";
constexpr int loader_failure_status = 127;

std::string first_line(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

base::ProcessResult try_running(std::vector<std::string> arguments) {
  try {
    return base::run_process({.arguments = std::move(arguments)});
  } catch (const Error& error) {
    return {.status = loader_failure_status, .errors = error.what()};
  }
}

Finding own_files(const std::string& subject, const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    if (!fs::exists(base::own_prefix() / file)) {
      return {.subject = subject, .detail = "no " + (base::own_prefix() / file).string(), .fix = reinstall};
    }
  }
  return {.subject = subject, .detail = base::own_prefix() / files.front()};
}

Finding instrumenter() {
  const fs::path parser = "lib/pprofkit/pprofkit-parse";
  Finding finding = own_files("instrumenter", {"bin/pprofkit-instrument", parser});
  const base::ProcessResult result = try_running({base::own_prefix() / parser, "--check"});
  if (finding.fix.empty() && result.status != 0) {
    finding.detail = first_line(result.errors);
    finding.fix =
        install_command({"libclang-cpp" PPROFKIT_LLVM_MAJOR " libclang-common-" PPROFKIT_LLVM_MAJOR "-dev",
                         "clang-libs", "clang"});
  }
  return finding;
}

// The proof that the parts work together: a shell's loop is recorded.
Finding trial_recording() {
  std::string folder = fs::temp_directory_path() / "pprofkit-doctor-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    return {.subject = "recording",
            .detail = "cannot create " + folder,
            .fix = "export TMPDIR=<a writable folder>"};
  }
  const base::ProcessResult result =
      try_running({base::own_executable(), "record", "--quiet", "--mode", "cpu", "-o", folder, "--",
                   "/bin/sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"});
  const fs::path file = run::RunFolder(folder).run_file();
  const std::int64_t samples = fs::exists(file) ? run::read_run(file).totals.cpu_samples : 0;
  fs::remove_all(folder);
  if (result.status == 0 && samples > 0) {
    return {.subject = "recording", .detail = base::counted(samples, "sample") + " from a trial run"};
  }
  return {.subject = "recording",
          .detail = "a trial run gave no samples. " + first_line(result.errors),
          .fix = "see why with: pprofkit record -o trial -- <any program>"};
}

Finding any_program(Finding missing, const std::vector<std::string>& names, const Package& package) {
  for (const std::string& name : names) {
    if (const auto path = base::find_program(name)) {
      return {.subject = missing.subject, .detail = *path};
    }
  }
  missing.fix = install_command(package);
  return missing;
}

Finding cmake() {
  const std::string banner = first_line(try_running({"cmake", "--version"}).output);
  const std::size_t digits = banner.find_first_of("0123456789");
  if (digits == std::string::npos) {
    return {.subject = "CMake",
            .detail = "not on PATH, so there are no pprof targets",
            .fix = install_command({"cmake", "cmake", "cmake"})};
  }
  char* dot = nullptr;
  const long major = std::strtol(&banner[digits], &dot, 10);
  const long minor = *dot == '.' ? std::strtol(dot + 1, nullptr, 10) : 0;
  if (std::pair(major, minor) < std::pair(3L, 24L)) {
    return {.subject = "CMake",
            .detail = banner + " is older than 3.24",
            .fix = "install a later one from https://cmake.org/download/"};
  }
  return {.subject = "CMake", .detail = banner};
}

Finding browser() {
  if (const auto chosen = base::environment_variable("BROWSER")) {
    return {.subject = "browser", .detail = *chosen};
  }
  return any_program({"browser", false, "no xdg-open, so the viewer only prints its address"}, {"xdg-open"},
                     {"xdg-utils", "xdg-utils", "xdg-utils"});
}

Finding gperftools() {
  if (record::gperftools_is_installed()) {
    return {.subject = "gperftools", .detail = "installed"};
  }
  return {.subject = "gperftools",
          .required = false,
          .detail = "not installed, so there is only the default engine",
          .fix = install_command({"google-perftools", "gperftools-libs", "gperftools"})};
}

Finding perf_events() {
  if (const int descriptor = shared::open_perf_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
      descriptor >= 0) {
    ::close(descriptor);
    return {.subject = "perf events", .detail = "allowed"};
  }
  return {.subject = "perf events",
          .required = false,
          .detail =
              "refused, so a short run needs --repeat for enough samples, measuring tasks has more overhead, "
              "and states "
              "have no hardware counters",
          .fix = perf_events_fix};
}

Finding blocked_stacks() {
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope < 2 || (scope == 2 && ::geteuid() == 0)) {
    return {.subject = "wall mode", .detail = "may read the stacks of blocked threads"};
  }
  return {.subject = "wall mode",
          .required = false,
          .detail = "Yama forbids reading the stacks of blocked threads",
          .fix = scope == 2 ? "sudo sysctl kernel.yama.ptrace_scope=1"
                            : "set kernel.yama.ptrace_scope=1 in /etc/sysctl.d and restart the machine"};
}

Finding attaching() {
  const record::OwnRights own = record::find_own_rights();
  const bool may_trace = own.has_ptrace && own.yama_scope < (own.may_trace_anyone ? 3 : 1);
  if (own.has_perf_events && may_trace) {
    return {.subject = "attaching", .detail = "--pid records cpu and wall, with perf events"};
  }
  Finding finding{.subject = "attaching", .required = false, .fix = perf_events_fix};
  if (may_trace) {
    finding.detail = record::stops_are_harmless
                         ? "--pid has to stop running threads briefly, because perf events are refused"
                         : "--pid needs perf events on this processor";
    return finding;
  }
  finding.detail =
      std::string(own.has_perf_events ? "--pid records cpu but not wall" : "--pid records nothing") +
      (own.has_ptrace ? ", since Yama forbids tracing" : ", since a seccomp filter forbids ptrace");
  finding.fix = !own.has_ptrace ? "in Docker, add --cap-add SYS_PTRACE"
                : own.yama_scope < 3
                    ? "sudo sysctl kernel.yama.ptrace_scope=0   (or run pprofkit with sudo)"
                    : "set kernel.yama.ptrace_scope=0 in /etc/sysctl.d and restart the machine";
  return finding;
}

}  // namespace

std::vector<Finding> examine() {
  return {
      own_files("runtime", {"lib/libpprofkit.so", "lib/pprofkit/link/libpprofkit.so"}),
      own_files("headers", {"include/pprofkit/pprofkit.h", "include/pprofkit/pprofkit.hpp"}),
      own_files("CMake module", {"share/pprofkit/cmake/Profiling.cmake"}),
      instrumenter(),
      trial_recording(),
      cmake(),
      any_program({"build tool", true, "neither make nor ninja is on PATH"}, {"ninja", "make"},
                  {"ninja-build", "ninja-build", "ninja"}),
      any_program({"compiler", true, "no C or C++ compiler is on PATH"},
                  {"c++", "g++", "clang++", "cc", "gcc", "clang"}, {"g++", "gcc-c++", "gcc"}),
      any_program({"Graphviz", false, "no dot, so there are no call graphs as SVG, PNG or PDF"}, {"dot"},
                  {"graphviz", "graphviz", "graphviz"}),
      browser(),
      gperftools(),
      perf_events(),
      blocked_stacks(),
      attaching(),
  };
}

}  // namespace pprofkit::doctor
