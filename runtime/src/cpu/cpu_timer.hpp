#pragma once

#include <sys/types.h>

#include <atomic>
#include <csignal>

#include "core/perf_page.hpp"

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
  PerfPage* fast_timer;
  std::atomic<std::int64_t> fast_period_ns;  // 0 while there is none.
};

// Returns false if the kernel refuses.
bool start_timer(CpuTimer& timer, pid_t tid);
void stop_timer(CpuTimer& timer);

// Returns how many there were.
int stop_all_timers();

// For the timer's own thread. A suspended timer sends nothing, even if it is started anew.
void suspend_timer(CpuTimer& timer, bool suspended);

// Gives a running timer a fast one beside it, which fires between ticks, or with a period of 0 takes that
// away. It never waits, and returns false if it is worth trying again later.
//
// A fast timer's signals are not merged as a timer's are. If they queued, a thread that blocks them would die
// when the queue is full. So there is none with a real-time signal, and it ends when the signal changes.
bool set_fast_period(CpuTimer& timer, std::int64_t period_ns);

// Around fork. A child that got a fast timer's descriptor would keep it running.
void hold_fast_timers();
void release_fast_timers();

// From here on no timer sends any other signal.
void set_timer_signal(int number);
int timer_signal();

bool is_from_timer(const siginfo_t& info);
bool is_from_fast_timer(const siginfo_t& info);

// Timers are not inherited.
void forget_timers_in_child();

}  // namespace pprofkit::runtime
