#include "unwind/unwinder.hpp"

#include <unwind.h>

#include <algorithm>

#include "unwind/frame_lookup.hpp"
#include "unwind/gperftools.hpp"

namespace pprofkit::runtime {
namespace {

// Our own, gperftools' and the kernel's, before the interrupted one.
constexpr std::size_t max_handler_frames = 12;

GetStackTrace* through_gperftools;

struct Walk {
  shared::Frame* frames;
  std::size_t count;
  std::size_t max_count;
};

_Unwind_Reason_Code note_frame(_Unwind_Context* context, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  walk.frames[walk.count++] = _Unwind_GetIP(context);
  return walk.count < walk.max_count ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// The signal may have interrupted another walk, whose state is put back afterwards.
inline __attribute__((always_inline)) Stack walk_stack(Thread& thread, Unwinding start,
                                                       GetStackTrace* gperftools, shared::Frame* frames,
                                                       std::size_t max_count) {
  const Unwinding interrupted = unwinding_of(thread);
  unwinding_of(thread) = start;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  Walk walk{frames, 0, max_count};
  if (gperftools != nullptr) {
    walk.count =
        std::max(0, gperftools(reinterpret_cast<void**>(frames), static_cast<int>(max_count), 0, nullptr));
  } else {
    _Unwind_Backtrace(note_frame, &walk);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const bool shortened = unwinding_of(thread).shortened || walk.count >= max_count - 1;
  unwinding_of(thread) = interrupted;
  while (walk.count > 0 && frames[walk.count - 1] == 0) {
    --walk.count;
  }
  return {frames, walk.count, shortened};
}

void point_into_calls(shared::Frame* frames, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    --frames[index];
  }
}

// If gperftools was loaded before it could be told to use libgcc, it uses libunwind, which can deadlock.
bool uses_libgcc(GetStackTrace* get_stack_trace) {
  Thread& thread = *local.thread;
  void* frames[8];
  unwinding_of(thread) = {.active = true};
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const int count = get_stack_trace(frames, 8, 0, nullptr);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const bool used = count > 0 && unwinding_of(thread).used_our_lookup;
  unwinding_of(thread) = {};
  return used;
}

}  // namespace

void prepare_unwinder() {
  static bool prepared = false;
  if (prepared) {
    return;
  }
  prepared = true;
  const Busy busy;
  prepare_frame_lookup();
  GetStackTrace* candidate = load_gperftools();
  if (candidate != nullptr && uses_libgcc(candidate)) {
    through_gperftools = candidate;
  }
  // The first walk of each copy of libgcc fills its tables, under a lock.
  capture_call_stack(*local.thread, 8);
}

Stack capture_interrupted_stack(Thread& thread, const ucontext_t& context, const void* signal_return) {
#if defined(__x86_64__)
  const auto interrupted_at = static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
#else
  const auto interrupted_at = static_cast<std::uintptr_t>(context.uc_mcontext.pc);
#endif
  Stack stack = walk_stack(thread,
                           {.active = true,
                            .interrupted_at = interrupted_at,
                            .signal_return = reinterpret_cast<std::uintptr_t>(signal_return)},
                           through_gperftools, thread.signal_stack, shared::max_frames);
  shared::Frame* const searched_end = stack.frames + std::min(stack.count, max_handler_frames);
  shared::Frame* const leaf = std::find(stack.frames, searched_end, interrupted_at);
  if (leaf == searched_end) {
    stack.frames[0] = interrupted_at;
    return {stack.frames, 1, true};
  }
  stack.count -= leaf - stack.frames;
  point_into_calls(leaf + 1, stack.count - 1);
  return {leaf, stack.count, stack.shortened};
}

Stack capture_call_stack(Thread& thread, std::size_t max_count) {
  // Not through gperftools: walking its frames too adds up, at thousands of heap samples a second.
  const Stack stack = walk_stack(thread, {.active = true}, nullptr, thread.call_stack, max_count);
  point_into_calls(stack.frames, stack.count);
  return stack;
}

}  // namespace pprofkit::runtime
