// Preloaded into any program, this interrupts it at random, and walks its stack with the runtime's code and
// with libgcc's. At exit it says on standard error how they compared.

#include <sys/time.h>
#include <unwind.h>

#include <algorithm>
#include <cstdlib>

#include "core/system.hpp"
#include "subject.h"
#include "unwind/walk.hpp"

extern "C" const void* _Unwind_Find_FDE(void* address, void* bases);

namespace pprofkit::runtime {
namespace {

// Nothing dies of it, should one be pending over an exec.
constexpr int interruption = SIGWINCH;

using Frames = std::span<const shared::Frame>;

timer_t timer;
std::atomic<std::int64_t> equal, different, beyond_libgcc, cut, frames_compared, through_signals;

struct LibgccWalk {
  Address leaf;
  std::size_t count;
  bool crossed_signal;
  shared::Frame frames[shared::max_frames];
};

_Unwind_Reason_Code note_frame(_Unwind_Context* context, void* argument) {
  auto& walk = *static_cast<LibgccWalk*>(argument);
  int was_interrupted = 0;
  const Address pc = _Unwind_GetIPInfo(context, &was_interrupted);
  if (pc == 0 || (walk.count == 0 && (pc != walk.leaf || was_interrupted == 0))) {
    return _URC_NO_REASON;
  }
  if (was_interrupted != 0 && walk.count != 0) {
    // The frame before is the return from the signal, which no call precedes.
    walk.frames[walk.count - 1] += walk.count > 1 ? 1 : 0;
    walk.crossed_signal = true;
  }
  walk.frames[walk.count++] = was_interrupted != 0 ? pc : pc - 1;
  return walk.count < shared::max_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void show(const char* name, Frames frames) {
  for (const shared::Frame frame : frames) {
    Dl_info file{};
    dladdr(reinterpret_cast<void*>(frame), &file);
    dprintf(STDERR_FILENO, "  %s: %s+%#lx\n", name, file.dli_fname,
            frame - reinterpret_cast<Address>(file.dli_fbase));
  }
}

void compare(const ucontext_t& context) {
  // Every other walk must ask the kernel for each page, as on a fiber.
  constexpr std::size_t stack_size = 1 << 20;
  const AddressRange stack{reinterpret_cast<Address>(__libc_stack_end) - stack_size, equal % 2 * stack_size};
  shared::Frame room[shared::max_frames];
  const Frames ours = walk_stack(registers_in(context), stack, room);
  LibgccWalk walk{.leaf = registers_in(context).pc};
  _Unwind_Backtrace(note_frame, &walk);
  const Frames theirs(walk.frames, walk.count);

  const std::size_t common = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
  void* bases[3];
  if (common == ours.size() && common == theirs.size()) {
    ++equal;
    frames_compared += static_cast<std::int64_t>(common);
    through_signals += walk.crossed_signal ? 1 : 0;
  } else if (common == theirs.size() &&
             _Unwind_Find_FDE(reinterpret_cast<void*>(theirs.back()), static_cast<void*>(bases)) == nullptr) {
    ++beyond_libgcc;
  } else if (common == shared::max_frames - 1 && ours.back() == shared::cut_frame) {
    ++cut;
  } else if (++different <= 2) {
    show("ours", ours);
    show("libgcc", theirs);
  }
}

void interrupt_soon() {
  const auto ns = static_cast<long>(20'000 + mix(wall_clock(), 1) % 100'000);
  const itimerspec once{{}, {0, ns}};
  timer_settime(timer, 0, &once, nullptr);
}

void handle(int, siginfo_t*, void* context) {
  const KeepErrno keep_errno;
  const auto& interrupted = *static_cast<ucontext_t*>(context);
  // On aarch64, libgcc crashes on a signal that came just as another was about to return.
  if (!has_link_register ||
      registers_in(interrupted).pc != reinterpret_cast<Address>(__builtin_return_address(0))) {
    compare(interrupted);
  }
  interrupt_soon();
}

__attribute__((constructor)) void start() {
  prepare_walks();
  // libgcc's first walk takes a lock.
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  struct sigaction action{};
  action.sa_sigaction = handle;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(interruption, &action, nullptr);
  sigevent event{.sigev_signo = interruption, .sigev_notify = SIGEV_SIGNAL};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  interrupt_soon();
}

__attribute__((destructor)) void finish() {
  signal(interruption, SIG_IGN);
  say_to(STDERR_FILENO, "equal", equal);
  say_to(STDERR_FILENO, "different", different);
  say_to(STDERR_FILENO, "beyond_libgcc", beyond_libgcc);
  say_to(STDERR_FILENO, "cut", cut);
  say_to(STDERR_FILENO, "frames", frames_compared);
  say_to(STDERR_FILENO, "through_signals", through_signals);
}

}  // namespace

PPROFKIT_EXPORT std::int64_t walks_compared() {
  return equal + different;
}

}  // namespace pprofkit::runtime
