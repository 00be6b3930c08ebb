#pragma once

#include <sys/types.h>

#include <atomic>
#include <csignal>

// The timers on threads' CPU clocks, which all send one signal. Any thread may call these, in a signal
// handler too.
namespace pprofkit::runtime {

// All zeros is a stopped one.
struct CpuTimer {
  CpuTimer* next;
  CpuTimer** previous_link;  // Null while it is stopped.
  pid_t tid;
  std::atomic<int> id;
  std::atomic<bool> exists;
  std::atomic<bool> suspended;
};

// Returns false if the kernel refuses.
bool start_timer(CpuTimer& timer, pid_t tid);
void stop_timer(CpuTimer& timer);

// Returns how many there were.
int stop_all_timers();

// For the timer's own thread. A suspended timer sends nothing, even if it is started anew.
void suspend_timer(CpuTimer& timer, bool suspended);

// From here on no timer sends any other signal.
void set_timer_signal(int number);
int timer_signal();

bool is_from_timer(const siginfo_t& info);

// Timers are not inherited.
void forget_timers_in_child();

}  // namespace pprofkit::runtime
