#include "core/benchmark_report.hpp"

#include <cstdlib>
#include <cstring>

#include "core/system.hpp"
#include "shared/arena.hpp"

namespace pprofkit::runtime {

void name_benchmark_report() {
  static std::atomic<bool> is_named;
  char* path = is_named.exchange(true) ? nullptr : secure_getenv(shared::benchmark_variable);
  char* slash = path != nullptr ? std::strrchr(path, '/') : nullptr;
  if (slash == nullptr || std::strstr(path, shared::benchmark_folder_end) == nullptr) {
    return;
  }
  const KeepErrno keep_errno;
  pid_t rest = getpid();
  for (char* digit = slash + std::strlen(slash) - 1; digit > slash; --digit, rest /= 10) {
    *digit = static_cast<char>('0' + rest % 10);
  }
  *slash = '\0';
  // The library ends a program that cannot write its report.
  if (access(path, W_OK | X_OK) != 0) {
    *path = '\0';
  }
  *slash = '/';
}

}  // namespace pprofkit::runtime
