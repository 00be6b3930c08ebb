#include "record/fast_sampling.hpp"

#include <algorithm>
#include <fstream>

#include "shared/perf_event.hpp"

namespace pprofkit::record {

bool ticks_tell_kernel_time() {
  int first_tickless_processor = 0;
  return !(std::ifstream("/sys/devices/system/cpu/nohz_full") >> first_tickless_processor);
}

int highest_perf_frequency() {
  // Near this limit the kernel leaves samples out, which would pass for time in the kernel.
  int limit_hz = 0;
  std::ifstream("/proc/sys/kernel/perf_event_max_sample_rate") >> limit_hz;
  return std::min(max_frequency_hz, limit_hz / 2);
}

int highest_fast_frequency() {
  if (shared::are_perf_events_switched_off() || !ticks_tell_kernel_time()) {
    return 0;
  }
  // It stays open. Whoever opens a machine's only perf event waits for milliseconds, and that must not be the
  // program.
  static const int event = shared::open_perf_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  return event < 0 ? 0 : highest_perf_frequency();
}

}  // namespace pprofkit::record
