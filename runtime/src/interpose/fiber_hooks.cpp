// The functions that switch stacks: the C library's swapcontext, and the two of Boost.Context. setcontext
// leaves its fiber for good, so the fiber that it resumes has only to end what was left behind.

#include <link.h>
#include <ucontext.h>

#include "context/fibers.hpp"
#include "core/next.hpp"
#include "cpu/sampling_signal.hpp"
#include "unwind/checked_memory.hpp"

namespace pprofkit::runtime {
namespace {

struct Transfer {
  void* from;
  void* data;
};

// Boost before 1.61 has four parameters, and any more are passed on unread.
using BoostSwitch = Transfer(void*, void*, void*, void*);

PPROFKIT_NEXT Next<int(ucontext_t*, const ucontext_t*)> next_swapcontext{"swapcontext"};
PPROFKIT_NEXT Next<BoostSwitch> next_jump_fcontext{"jump_fcontext"};
PPROFKIT_NEXT Next<BoostSwitch> next_ontop_fcontext{"ontop_fcontext"};

// Lies on a parked fiber's stack, just above the registers that the switch has saved.
struct Marker {
  static constexpr Address magic = 0x72656269666b7070;

  // It covers both words, since an ended fiber's marker may survive in the padding of a stack that is reused.
  static Address seal_for(Address place, Address fiber) { return magic ^ place ^ fiber << 16; }

  volatile Address seal;  // Set until the fiber has its context back.
  const ParkedFiber* volatile fiber;
};

template <class Switch>
__attribute__((noinline)) auto switch_marked(const ParkedFiber& fiber, const Switch& real) {
  Marker marker;
  marker.fiber = &fiber;
  marker.seal = Marker::seal_for(reinterpret_cast<Address>(&marker), reinterpret_cast<Address>(&fiber));
  const auto result = real();
  if (marker.seal != 0) {
    marker.seal = 0;
    return_to_fiber(fiber);
  }
  return result;
}

// ontop_fcontext calls a function on the other stack, which may throw, and then that fiber's own switch never
// returns. Boost destroys a suspended fiber this way. So the context is put back before the switch.
__attribute__((noinline)) void return_early(void* saved_registers) {
  constexpr Address furthest_marker = 384;
  const KeepErrno keep_errno;
  const auto start = reinterpret_cast<Address>(saved_registers);
  NearbyMemory memory(start);
  Address seal = 0;
  Address fiber = 0;
  for (Address at = start; at < start + furthest_marker && memory.read_word(at + sizeof seal, fiber);
       at += sizeof seal) {
    if (seal == Marker::seal_for(at, fiber)) {
      auto& marker = *reinterpret_cast<Marker*>(at);
      marker.seal = 0;
      return_to_fiber(*marker.fiber);
      return;
    }
    seal = fiber;
  }
}

template <class Switch>
auto switch_leaving(Thread& thread, Parked* room, bool bequeaths, const Switch& real) {
  ParkedFiber fiber{0, room};
  leave_fiber(thread, fiber, bequeaths);
  return switch_marked(fiber, real);
}

// Apart, so that a fiber with nothing set needs little more stack than it would without us.
template <class Switch>
__attribute__((noinline)) auto switch_with_room(Thread& thread, bool bequeaths, const Switch& real) {
  Parked room;
  return switch_leaving(thread, &room, bequeaths, real);
}

template <class Switch>
auto switch_fiber(bool bequeaths, const Switch& real) {
  Thread* thread = local.thread;
  if (thread == nullptr || !follows_fibers()) {
    return real();
  }
  return has_empty_context(*thread) ? switch_leaving(*thread, nullptr, bequeaths, real)
                                    : switch_with_room(*thread, bequeaths, real);
}

// For a library that was loaded after the runtime, as a plugin's is. Whoever calls us has one.
__attribute__((noinline)) BoostSwitch* find_loaded_later(Next<BoostSwitch>& next) {
  const KeepErrno keep_errno;
  const void* const runtime = module_of(reinterpret_cast<void*>(&return_early));
  const link_map* file = _r_debug.r_map;
  while (file->l_next != nullptr) {
    file = file->l_next;
  }
  // The latest come first, since a library is loaded after whatever needs it.
  for (; file != nullptr; file = file->l_prev) {
    if (BoostSwitch* function = next.look_in(file->l_name, runtime)) {
      return function;
    }
  }
  complain({"the program calls Boost.Context, but has not loaded it. Link it before libpprofkit.so."});
  __builtin_trap();
}

BoostSwitch* real_switch(Next<BoostSwitch>& next) {
  BoostSwitch* function = next.get();
  return function != nullptr ? function : find_loaded_later(next);
}

}  // namespace

// Its creator is not known here. One that the thread's own stack starts is most likely that stack's work,
// but one that another fiber yields to is not.
PPROFKIT_EXPORT int pprofkit_before_swapcontext(ucontext_t* from, const ucontext_t* to) asm("swapcontext");
int pprofkit_before_swapcontext(ucontext_t* from, const ucontext_t* to) {
  yield_signals(mask_of(to->uc_sigmask));
  Thread* thread = local.thread;
  const bool is_own_stack = thread != nullptr && context_of(*thread).flow == context_of(*thread).flows.own;
  return switch_fiber(is_own_stack, [=] { return next_swapcontext.call(from, to); });
}

// Boost enters each fiber once as it makes it, so a new one gets its creator's context.
PPROFKIT_EXPORT Transfer pprofkit_before_jump_fcontext(void* to, void* second, void* third, void* fourth) {
  BoostSwitch* real = real_switch(next_jump_fcontext);
  return switch_fiber(true, [=] { return real(to, second, third, fourth); });
}

PPROFKIT_EXPORT Transfer pprofkit_before_ontop_fcontext(void* to, void* data, void* function) {
  BoostSwitch* real = real_switch(next_ontop_fcontext);
  return switch_fiber(true, [=] {
    if (follows_fibers()) {
      return_early(to);
    }
    return real(to, data, function, nullptr);
  });
}

}  // namespace pprofkit::runtime

// With a hidden version, the loader binds to these and the linker does not. Otherwise it would leave them out
// of a Boost that is linked statically after us.
asm(R"(
  .symver pprofkit_before_jump_fcontext, jump_fcontext@PPROFKIT_PRIVATE, remove
  .symver pprofkit_before_ontop_fcontext, ontop_fcontext@PPROFKIT_PRIVATE, remove
)");
