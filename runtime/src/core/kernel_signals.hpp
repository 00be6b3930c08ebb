#pragma once

#include <csignal>
#include <cstdint>
#include <cstring>

#include "core/next.hpp"

// Signals as the kernel has them, past the C library's checks and past our own hooks.
namespace pprofkit::runtime {

using SignalMask = std::uint64_t;

// Empty for a number that is no signal.
constexpr SignalMask mask_of(long number) {
  return number >= 1 && number <= 64 ? SignalMask{1} << (number - 1) : 0;
}

inline SignalMask mask_of(const sigset_t& set) {
  SignalMask mask = 0;
  std::memcpy(&mask, &set, sizeof mask);
  return mask;
}

// The C library cancels threads with this one, and so lets no program block, handle or wait for it.
inline constexpr int reserved_signal = 32;

using SignalHandler = void(int, siginfo_t*, void*);

struct KernelAction {
  SignalHandler* handler;
  unsigned long flags;
  void (*restorer)();
  SignalMask mask;

  bool is_default() const { return handler == nullptr; }
  bool is_ignored() const { return reinterpret_cast<void*>(handler) == reinterpret_cast<void*>(SIG_IGN); }
};

// An action that blocks every signal while it runs.
KernelAction exclusive_action(SignalHandler* handler, unsigned long flags);

// Returns the action that the signal had. Null changes nothing.
KernelAction exchange_action(int number, const KernelAction* action);

SignalMask own_signal_mask();
void set_own_signal_mask(SignalMask mask);

// A lock that is held only under this can be taken by a signal handler too.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { set_own_signal_mask(earlier_); }

 private:
  SignalMask earlier_ = 0;
};

extern Next<long(long, long, long, long, long, long, long)> next_syscall;

}  // namespace pprofkit::runtime
