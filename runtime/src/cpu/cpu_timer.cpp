#include "cpu/cpu_timer.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "core/kernel_signals.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {
namespace {

// A timer that fell due once a period would favour the ticks that follow long gaps, such as the first after a
// sleep. So it is due at every tick that finds the thread running, and the handler counts those.
constexpr long always_due_ns = 1000;

// Held only with every signal blocked.
Mutex timer_mutex;
CpuTimer* first_timer;
std::atomic<int> signal_number;
std::atomic<int> forks_under_way;
std::atomic<bool> is_opening_fast_timer;

bool schedule(const CpuTimer& timer) {
  const long period_ns = timer.suspended ? 0 : always_due_ns;
  const itimerspec times{{0, period_ns}, {0, period_ns}};
  return syscall(SYS_timer_settime, timer.id.load(), 0, &times, nullptr) == 0;
}

void close_fast_timer(CpuTimer& timer) {
  timer.fast_period_ns = 0;
  close_perf_page(std::exchange(timer.fast_timer, nullptr));
}

void remove_from_kernel(CpuTimer& timer) {
  close_fast_timer(timer);
  if (timer.exists.exchange(false)) {
    syscall(SYS_timer_delete, timer.id.load());
  }
}

bool add_to_kernel(CpuTimer& timer) {
  remove_from_kernel(timer);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal_number;
  event.sigev_value.sival_ptr = &timer_mutex;
  event._sigev_un._tid = timer.tid;
  int id = 0;
  if (syscall(SYS_timer_create, thread_cpu_clock(timer.tid), &event, &id) != 0) {
    return false;
  }
  timer.id = id;
  timer.exists = true;
  return schedule(timer);
}

void unlink_timer(CpuTimer& timer) {
  remove_from_kernel(timer);
  if (timer.previous_link != nullptr) {
    *timer.previous_link = timer.next;
    if (timer.next != nullptr) {
      timer.next->previous_link = timer.previous_link;
    }
    timer.previous_link = nullptr;
  }
}

}  // namespace

bool start_timer(CpuTimer& timer, pid_t tid) {
  const SignalsBlocked blocked;
  const Lock lock(timer_mutex);
  unlink_timer(timer);
  timer.tid = tid;
  timer.next = first_timer;
  timer.previous_link = &first_timer;
  if (first_timer != nullptr) {
    first_timer->previous_link = &timer.next;
  }
  first_timer = &timer;
  return add_to_kernel(timer);
}

void stop_timer(CpuTimer& timer) {
  // Nothing was ever started in a process that is not sampled.
  if (signal_number != 0) {
    const SignalsBlocked blocked;
    const Lock lock(timer_mutex);
    unlink_timer(timer);
  }
}

int stop_all_timers() {
  const SignalsBlocked blocked;
  const Lock lock(timer_mutex);
  int count = 0;
  for (; first_timer != nullptr; ++count) {
    unlink_timer(*first_timer);
  }
  return count;
}

void suspend_timer(CpuTimer& timer, bool suspended) {
  if (timer.suspended.exchange(suspended) != suspended && timer.exists) {
    schedule(timer);
  }
}

bool set_fast_period(CpuTimer& timer, std::int64_t period_ns) {
  const SignalsBlocked blocked;
  if (!timer_mutex.try_lock()) {
    return false;
  }
  is_opening_fast_timer = true;
  const bool is_free = forks_under_way == 0;
  if (is_free) {
    close_fast_timer(timer);
    if (period_ns != 0 && timer.exists && signal_number < reserved_signal) {
      timer.fast_timer = open_perf_timer(timer.tid, period_ns, signal_number);
      timer.fast_period_ns = timer.fast_timer != nullptr ? period_ns : 0;
    }
  }
  is_opening_fast_timer = false;
  timer_mutex.unlock();
  return is_free;
}

void hold_fast_timers() {
  ++forks_under_way;
  while (is_opening_fast_timer) {
    pause_briefly();
  }
}

void release_fast_timers() {
  --forks_under_way;
}

void set_timer_signal(int number) {
  const SignalsBlocked blocked;
  const Lock lock(timer_mutex);
  if (signal_number.exchange(number) != number) {
    for (CpuTimer* timer = first_timer; timer != nullptr; timer = timer->next) {
      add_to_kernel(*timer);
    }
  }
}

int timer_signal() {
  return signal_number;
}

bool is_from_timer(const siginfo_t& info) {
  return info.si_code == SI_TIMER && info.si_value.sival_ptr == &timer_mutex;
}

bool is_from_fast_timer(const siginfo_t& info) {
  return info.si_code == POLL_IN && info.si_signo < reserved_signal;
}

void forget_timers_in_child() {
  forks_under_way = 0;
  is_opening_fast_timer = false;
  timer_mutex.reset();
  first_timer = nullptr;
}

}  // namespace pprofkit::runtime
