// The functions by which a program changes its own limits.

// With this, the C library's header would rename the functions defined here.
#undef _FILE_OFFSET_BITS

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/system.hpp"
#include "start/profiler.hpp"

namespace pprofkit::runtime {
namespace {

int exchange_limit(pid_t pid, int resource, const void* wanted, void* earlier) {
  const auto result = static_cast<int>(syscall(SYS_prlimit64, pid, resource, wanted, earlier));
  if (result == 0 && wanted != nullptr && (resource == RLIMIT_AS || resource == RLIMIT_SIGPENDING)) {
    follow_new_limits();
  }
  return result;
}

}  // namespace

PPROFKIT_EXPORT int setrlimit(__rlimit_resource_t resource, const rlimit* wanted) noexcept {
  return exchange_limit(0, resource, wanted, nullptr);
}

PPROFKIT_EXPORT int setrlimit64(__rlimit_resource_t resource, const rlimit64* wanted) noexcept {
  return exchange_limit(0, resource, wanted, nullptr);
}

PPROFKIT_EXPORT int prlimit(pid_t pid, __rlimit_resource resource, const rlimit* wanted,
                            rlimit* earlier) noexcept {
  return exchange_limit(pid, resource, wanted, earlier);
}

PPROFKIT_EXPORT int prlimit64(pid_t pid, __rlimit_resource resource, const rlimit64* wanted,
                              rlimit64* earlier) noexcept {
  return exchange_limit(pid, resource, wanted, earlier);
}

}  // namespace pprofkit::runtime
