#include "unwind/unwinder.hpp"

#include "core/kernel_signals.hpp"
#include "core/modules.hpp"
#include "unwind/side_stack.hpp"
#include "unwind/walk.hpp"

namespace pprofkit::runtime {
namespace {

struct FrameBuffers {
  shared::Frame interrupted[shared::max_frames];
  shared::Frame called[shared::max_frames];
};

Stack capture(shared::Arena& arena, Thread& thread, const Registers& start, std::span<shared::Frame> room,
              auto&... trail) {
  const std::span<shared::Frame> frames = walk_stack(start, stacks_of(thread).own, room, trail...);
  encode_frames(arena, frames.data(), frames.size());
  return frames;
}

}  // namespace

Stack capture_interrupted_stack(shared::Arena& arena, Thread& thread, const ucontext_t& context) {
  const std::span room(inside<FrameBuffers>(&thread.frames).interrupted);
  return capture(arena, thread, registers_in(context), room);
}

Stack capture_call_stack(shared::Arena& arena, Thread& thread, std::size_t max_count) {
  Registers start{};
  read_own_registers(start);
  Stack stack;
  // A handler of the program's must not find itself on our stack: a garbage collector's would scan from
  // there.
  const SignalsBlocked blocked;
  run_on_side_stack(thread, [&] {
    stack = capture(arena, thread, start, {inside<FrameBuffers>(&thread.frames).called, max_count});
  });
  return stack;
}

Stack capture_call_stack_in_place(shared::Arena& arena, Thread& thread, const Registers& start,
                                  Trail& trail) {
  constexpr std::size_t plenty = 32 << 10;
  const AddressRange own = stacks_of(thread).own;
  if (!own.contains(start.sp) || !own.contains(start.sp - plenty)) {
    trail.spoil();
    return capture_call_stack(arena, thread);
  }
  return capture(arena, thread, start, inside<FrameBuffers>(&thread.frames).called, trail);
}

}  // namespace pprofkit::runtime
