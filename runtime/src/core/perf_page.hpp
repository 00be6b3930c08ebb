#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>

// The first page of a perf event keeps the event alive with no descriptor. It is null where the event is
// missing or forbidden.
namespace pprofkit::runtime {

using PerfPage = const volatile perf_event_mmap_page;

// Counts on the calling thread.
PerfPage* open_perf_page(std::uint32_t type, std::uint64_t config);

// Signals a thread after each period of its CPU time, unless it is in the kernel then. The signal's si_code
// is POLL_IN. Safe in a signal handler.
PerfPage* open_perf_timer(pid_t tid, std::int64_t period_ns, int signal_number);

void close_perf_page(PerfPage* page);

}  // namespace pprofkit::runtime
