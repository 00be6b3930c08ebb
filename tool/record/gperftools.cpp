#include "record/gperftools.hpp"

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>

#include "base/environment.hpp"
#include "base/process.hpp"
#include "shared/arena.hpp"

namespace pprofkit::record {

bool gperftools_is_installed() {
  // The loader only lists what it would load, as for ldd.
  const std::string libraries =
      fmt::format("{}:{}", shared::gperftools_cpu_library, shared::gperftools_heap_library);
  const std::string loaded =
      base::run_process({.arguments = {base::own_executable()},
                         .environment = {{"LD_TRACE_LOADED_OBJECTS", "1"}, {"LD_PRELOAD", libraries}}})
          .output;
  return loaded.find(shared::gperftools_cpu_library) != std::string::npos &&
         loaded.find(shared::gperftools_heap_library) != std::string::npos;
}

void check_gperftools(const Options& options) {
  for (const run::Mode mode : options.modes) {
    if (mode != run::Mode::cpu && mode != run::Mode::mem) {
      throw Error(
          fmt::format("the gperftools engine has no {} mode, only cpu and mem. Use the default engine.",
                      run::mode_name(mode)));
    }
  }
  if (options.modes.size() > 1) {
    throw Error(
        "the gperftools engine records one mode at a time, because its heap profiler would fill the CPU "
        "profile. Record cpu and mem in two runs.");
  }
  if (options.started_by != 0) {
    throw Error(
        "the gperftools engine has to start the program. Run it with: pprofkit record --engine gperftools");
  }
  if (!gperftools_is_installed()) {
    throw Error(fmt::format(
        "the gperftools engine needs {} and {}, which cannot be loaded. Install gperftools (pprofkit doctor "
        "prints the command), add its folder to LD_LIBRARY_PATH, or use the default engine.",
        shared::gperftools_cpu_library, shared::gperftools_heap_library));
  }
}

std::filesystem::path gperftools_folder(const std::filesystem::path& run_folder) {
  return run_folder / fmt::format(".pprofkit-{}-gperftools.tmp", getpid());
}

std::string gperftools_preloads(const Options& options) {
  // libunwind has libgcc's functions too, and would be found first in a C program. It can deadlock.
  const std::string unwinder = "libgcc_s.so.1";
  return options.has(run::Mode::mem) ? unwinder + ":" + shared::gperftools_heap_library : unwinder;
}

std::map<std::string, std::optional<std::string>> gperftools_variables(const Options& options) {
  std::map<std::string, std::optional<std::string>> variables{{"TCMALLOC_STACKTRACE_METHOD", "libgcc"},
                                                              {"PERFTOOLS_VERBOSE", "-1"}};
  for (const char* name : {"CPUPROFILE", "CPUPROFILESIGNAL", "CPUPROFILE_REALTIME", "HEAPPROFILE",
                           "HEAPCHECK", "HEAP_PROFILE_MMAP", "HEAP_PROFILE_ONLY_MMAP"}) {
    variables[name] = std::nullopt;
  }
  if (options.has(run::Mode::cpu)) {
    // Its usual timer is the whole process's, outlives exec, and sends a signal that kills by default.
    variables["CPUPROFILE_PER_THREAD_TIMERS"] = "1";
    variables["CPUPROFILE_TIMER_SIGNAL"] = std::to_string(options.signal);
    variables["CPUPROFILE_FREQUENCY"] = std::to_string(options.frequency_hz);
  }
  return variables;
}

}  // namespace pprofkit::record
