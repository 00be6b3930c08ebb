#include "unwind/gperftools.hpp"

#include <sys/single_threaded.h>
#include <sys/time.h>

#include <csignal>
#include <cstdlib>

#include "core/next.hpp"
#include "core/system.hpp"

namespace pprofkit::runtime {
namespace {

constexpr const char* method_variable = "TCMALLOC_STACKTRACE_METHOD";

PPROFKIT_NEXT Next<int(__itimer_which_t, const itimerval*, itimerval*)> next_setitimer{"setitimer"};

// Loading the library installs a SIGPROF handler. We take that away again, and keep it for the day when the
// program turns out to use gperftools' own profiler through dlopen.
struct sigaction removed_handler;
std::atomic<const void*> library_without_handler;

// Another unwinder, such as LLVM's libunwind in a libc++ program, may lock.
bool libgcc_comes_first() {
  void* libgcc = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL);
  return libgcc != nullptr &&
         find_symbol(libgcc, "_Unwind_GetCFA") == find_symbol(RTLD_DEFAULT, "_Unwind_GetCFA");
}

}  // namespace

GetStackTrace* load_gperftools() {
  if (!libgcc_comes_first()) {
    dlerror();
    return nullptr;
  }
  if (void* linked = find_symbol(RTLD_DEFAULT, "ProfilerGetStackTrace")) {
    return reinterpret_cast<GetStackTrace*>(linked);
  }
  // It reads the environment as it loads, and changing that is safe only with one thread.
  struct sigaction earlier{};
  sigaction(SIGPROF, nullptr, &earlier);
  if (__libc_single_threaded == 0 || earlier.sa_handler != SIG_DFL || std::getenv("CPUPROFILE") != nullptr) {
    return nullptr;
  }
  const bool method_was_set = std::getenv(method_variable) != nullptr;
  setenv(method_variable, "libgcc", 0);
  void* library = dlopen("libprofiler.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!method_was_set) {
    unsetenv(method_variable);
  }
  if (library == nullptr) {
    dlerror();
    return nullptr;
  }
  void* function = find_symbol(library, "ProfilerGetStackTrace");
  sigaction(SIGPROF, &earlier, &removed_handler);
  library_without_handler = module_of(function);
  return reinterpret_cast<GetStackTrace*>(function);
}

PPROFKIT_EXPORT int setitimer(__itimer_which_t which, const itimerval* schedule,
                              itimerval* earlier) noexcept {
  const void* library = library_without_handler;
  if (which == ITIMER_PROF && library != nullptr && library == module_of(__builtin_return_address(0))) {
    library_without_handler = nullptr;
    sigaction(SIGPROF, &removed_handler, nullptr);
  }
  return next_setitimer.get()(which, schedule, earlier);
}

}  // namespace pprofkit::runtime
