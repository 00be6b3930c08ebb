#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "record/options.hpp"

// Whether a running process can be recorded, and by what means. Nothing here touches the process.
namespace pprofkit::record {

// Elsewhere the kernel forgets a failed call's first argument, so a stop's EINTR could not be undone.
#if defined(__x86_64__)
inline constexpr bool stops_are_harmless = true;
#else
inline constexpr bool stops_are_harmless = false;
#endif

// What this machine allows us, whatever the process.
struct OwnRights {
  bool has_perf_events = false;
  bool has_ptrace = true;  // A seccomp filter may refuse its system calls.
  bool has_seccomp_filter = false;
  bool may_trace_anyone = false;  // CAP_SYS_PTRACE.
  bool is_root = false;
  int yama_scope = 0;
};

// What stands between us and one process.
struct TargetRights {
  std::string name;  // As "process 42 (redis-server)".
  std::string other_user;
  bool is_dumpable = true;
  bool has_more_capabilities = false;
  bool may_read = true;   // Enough for perf events.
  bool may_trace = true;  // Needed for stops, and for the stacks of blocked threads.
  std::string tracer;
};

OwnRights find_own_rights();

// The cause and the remedy, if it cannot be recorded.
std::optional<std::string> explain_refusal(const OwnRights& own, const TargetRights& target, bool wants_wall);

// Chooses the means and the rate for `options.pid`. Throws Error if there are none.
void plan_attaching(Options& options);

}  // namespace pprofkit::record
