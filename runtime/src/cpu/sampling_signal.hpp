#pragma once

#include "core/kernel_signals.hpp"
#include "cpu/cpu_timer.hpp"

// Which signal the timers send. It is never shared with the program, so nothing has to be emulated.
//
// At first it is a borrowed one, by default SIGURG: a program that resets every handler behind the C
// library's back cannot die of that. Just before the program blocks, handles, asks about or sends it, it is
// given back for good, and the timers move to the reserved signal, which no function of the C library can
// take away. That one is shared with thread cancellation alone; it queues, so neither swallows the other.
//
// All of this may be called in a signal handler. In a child of vfork it changes nothing of the parent's.
namespace pprofkit::runtime {

// Installs the handler, unless that is done, and tells the timers their signal.
void take_sampling_signal(int wanted, SignalHandler* handler);

// Call before the program does anything to these signals.
void yield_signals(SignalMask signals);

// For a thread whose mask is new, or was changed past the C library. Its timer is suspended while the
// reserved signal is blocked, since a pending signal of ours would end a wait of the program's.
void follow_own_mask(CpuTimer* timer);

// Call before such a change.
void expect_mask_change(CpuTimer* timer);

// From our handler, for a signal that no timer of ours sent.
void pass_signal_on(int number, siginfo_t* info, void* context);

// After the C library may have installed its own handler for the reserved signal.
void retake_reserved_signal();

// Stands in for rt_sigaction on the reserved signal. Returns false if we do not hold it.
bool exchange_reserved_action(const KernelAction* action, KernelAction* earlier);

void reset_sampling_signal_in_child();

extern Next<int(int, const struct sigaction*, struct sigaction*)> next_sigaction;

}  // namespace pprofkit::runtime
