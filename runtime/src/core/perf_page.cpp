#include "core/perf_page.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "core/system.hpp"
#include "shared/perf_event.hpp"

namespace pprofkit::runtime {
namespace {

// A sanitizer that saw only part of the descriptor's life would report a race, so these are bare system
// calls.
PerfPage* trade_for_page(int event) {
  if (event < 0) {
    return nullptr;
  }
  void* page =
      reinterpret_cast<void*>(syscall(SYS_mmap, nullptr, getpagesize(), PROT_READ, MAP_SHARED, event, 0L));
  syscall(SYS_close, event);
  return page == MAP_FAILED ? nullptr : static_cast<PerfPage*>(page);
}

}  // namespace

PerfPage* open_perf_page(std::uint32_t type, std::uint64_t config) {
  const KeepErrno keep_errno;
  return shared::are_perf_events_switched_off() ? nullptr
                                                : trade_for_page(shared::open_perf_event(type, config));
}

PerfPage* open_perf_timer(pid_t tid, std::int64_t period_ns, int signal_number) {
  const KeepErrno keep_errno;
  const int event = shared::open_perf_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, tid, period_ns);
  const f_owner_ex owner{F_OWNER_TID, tid};
  if (event >= 0 && (syscall(SYS_fcntl, event, F_SETOWN_EX, &owner) != 0 ||
                     syscall(SYS_fcntl, event, F_SETSIG, signal_number) != 0 ||
                     syscall(SYS_fcntl, event, F_SETFL, O_ASYNC) != 0)) {
    syscall(SYS_close, event);
    return nullptr;
  }
  return trade_for_page(event);
}

void close_perf_page(PerfPage* page) {
  if (page != nullptr) {
    syscall(SYS_munmap, page, getpagesize());
  }
}

}  // namespace pprofkit::runtime
