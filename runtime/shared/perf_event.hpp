#pragma once

#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace pprofkit::shared {

inline bool are_perf_events_switched_off() {
  const char* allowed = secure_getenv("PPROFKIT_PERF");
  return allowed != nullptr && std::strcmp(allowed, "0") == 0;
}

// An event on one thread's time outside the kernel, which takes no privilege. Returns a descriptor, or -1.
// Safe in a signal handler.
inline int open_perf_event(std::uint32_t type, std::uint64_t config, pid_t tid = 0,
                           std::uint64_t sample_period = 0) {
  // A seccomp filter may answer perf_event_open by killing the program.
  if (prctl(PR_GET_SECCOMP) != 0) {
    return -1;
  }
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = config;
  attributes.sample_period = sample_period;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  return static_cast<int>(syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace pprofkit::shared
