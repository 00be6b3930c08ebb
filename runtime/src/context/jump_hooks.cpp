// longjmp skips the ends of the scopes that it leaves. So setjmp notes the thread's labels, slices and tasks,
// and longjmp puts them back.

// With fortification, the C library's header would rename the functions defined here.
#undef _FORTIFY_SOURCE

#include <algorithm>

#include "context/fibers.hpp"
#include "context/labels.hpp"
#include "context/states.hpp"
#include "context/tasks.hpp"
#include "context/timeline.hpp"
#include "core/kernel_signals.hpp"
#include "core/next.hpp"
#include "unwind/side_stack.hpp"

namespace pprofkit::runtime {
namespace {

// What setjmp notes, for longjmp to restore.
struct JumpMark {
  static constexpr std::size_t max_kept = 16;

  const void* buffer;
  std::uint64_t age;
  bool was_busy;
  bool was_on_alternate_stack;
  FlowId flow;
  std::uint64_t task_serial;
  std::uint32_t slice_base;
  std::uint32_t open_slices;
  std::int32_t open_during;
  std::int32_t open_allocators;
  shared::LabelSet labels;
};

JumpMark* marks_of(Thread& thread) {
  return inside<JumpMark[JumpMark::max_kept]>(&thread.jump_marks);
}

using Jump = void(void*, int);

// In the order of the numbers in the assembly below.
PPROFKIT_NEXT Next<void()> next_setjmp[] = {Next<void()>{"setjmp"}, Next<void()>{"_setjmp"},
                                            Next<void()>{"__sigsetjmp"}};
PPROFKIT_NEXT Next<Jump> next_siglongjmp{"siglongjmp"};
PPROFKIT_NEXT Next<Jump> next_longjmp_chk{"__longjmp_chk"};

JumpMark* find_mark(Thread& thread, const void* buffer) {
  JumpMark* const end = marks_of(thread) + context_of(thread).jump_mark_count;
  JumpMark* mark =
      std::find_if(marks_of(thread), end, [&](const JumpMark& each) { return each.buffer == buffer; });
  return mark != end ? mark : nullptr;
}

void note_mark(Thread& thread, const void* buffer) {
  JumpMark* mark = find_mark(thread, buffer);
  if (mark == nullptr && context_of(thread).jump_mark_count < JumpMark::max_kept) {
    mark = &marks_of(thread)[context_of(thread).jump_mark_count++];
  } else if (mark == nullptr) {
    mark = std::min_element(marks_of(thread), marks_of(thread) + JumpMark::max_kept,
                            [](const JumpMark& left, const JumpMark& right) { return left.age < right.age; });
  }
  mark->buffer = buffer;
  mark->was_busy = local.busy.load(relaxed);
  mark->was_on_alternate_stack = room_on_alternate_stack(thread, __builtin_frame_address(0)).has_value();
  mark->age = ++context_of(thread).jump_count;
  mark->task_serial = context_of(thread).tasks.last_serial;
  mark->flow = context_of(thread).flow;
  mark->slice_base = context_of(thread).slice_base;
  mark->open_slices = context_of(thread).open_slices;
  mark->open_during = context_of(thread).open_during;
  mark->open_allocators = context_of(thread).open_allocators;
  copy_labels(mark->labels, thread.labels);
}

// A signal handler has jumped out of the runtime, for good.
void abandon_interrupted_call(Thread& thread) {
  // Another thread's meter is locked only under the registry's lock.
  if (registry_mutex.is_own()) {
    for (Thread& other : all_threads()) {
      context_of(other).meter_mutex.unlock_if_own();
    }
  }
  for (Mutex* mutex : {&process_mutex, &task_pool_mutex, &context_of(thread).meter_mutex, &registry_mutex}) {
    mutex->unlock_if_own();
  }
  local.busy.store(false, relaxed);
}

void return_to_mark(const void* buffer) {
  Thread* thread = local.thread;
  const JumpMark* mark = thread != nullptr ? find_mark(*thread, buffer) : nullptr;
  if (mark == nullptr) {
    return;
  }
  // A jump within a signal handler returns to whatever the handler has interrupted.
  if (mark->was_busy) {
    return;
  }
  if (local.busy.load(relaxed)) {
    abandon_interrupted_call(*thread);
  }
  // Some libraries enter a new fiber by swapcontext, and leave it by longjmp.
  const ParkedFiber* left = context_of(*thread).flows.last_parked;
  if (left != nullptr && context_of(*thread).flows.last_parked_flow == mark->flow) {
    return_to_fiber(*left);
  }
  context_of(*thread).flow = mark->flow;
  context_of(*thread).slice_base = mark->slice_base;
  context_of(*thread).open_allocators = mark->open_allocators;
  end_tasks_after(*thread, mark->task_serial);
  set_open_during(*thread, std::min(mark->open_during, context_of(*thread).open_during));
  restore_labels(*thread, mark->labels);
  const Busy busy;
  shared::Arena* arena = current_arena();
  if (arena != nullptr && mark->open_slices < context_of(*thread).open_slices) {
    close_slices_above(*arena, *thread, mark->open_slices);
  }
}

// A handler on an alternate stack runs with the sampling signal blocked, and _longjmp restores no mask.
void leave_alternate_stack(Thread& thread, void* buffer, int value) {
  const std::optional<std::size_t> room = room_on_alternate_stack(thread, __builtin_frame_address(0));
  const JumpMark* mark = room ? find_mark(thread, buffer) : nullptr;
  if (!room || (mark != nullptr && mark->was_on_alternate_stack)) {
    return;
  }
  const auto unblock = [] { set_own_signal_mask(own_signal_mask() & ~mask_of(reserved_signal)); };
  // A sample may be pending, and comes at once.
  constexpr std::size_t room_for_sample = 16 << 10;
  if (*room >= room_for_sample) {
    unblock();
    return;
  }
  // The sample's signal overwrites the stack that we leave, so the jump takes its arguments along first.
  const auto unblock_and_jump = [=] {
    void* const volatile target = buffer;
    const volatile int result = value;
    unblock();
    next_siglongjmp.get()(target, result);
  };
  run_on_side_stack(thread, unblock_and_jump, room_for_sample);
}

[[noreturn]] void jump(Next<Jump>& next, void* buffer, int value) {
  return_to_mark(buffer);
  if (local.thread != nullptr) {
    leave_alternate_stack(*local.thread, buffer, value);
  }
  next.get()(buffer, value);
  __builtin_unreachable();
}

}  // namespace

// Returns the real function to go on to.
extern "C" __attribute__((used)) void* pprofkit_note_setjmp(const void* buffer, int, std::size_t which) {
  if (local.thread != nullptr) {
    note_mark(*local.thread, buffer);
  }
  return reinterpret_cast<void*>(next_setjmp[which].get());
}

// In the C library the first three are one function.
PPROFKIT_EXPORT void longjmp(void* buffer, int value) {
  jump(next_siglongjmp, buffer, value);
}

PPROFKIT_EXPORT void _longjmp(void* buffer, int value) {
  jump(next_siglongjmp, buffer, value);
}

PPROFKIT_EXPORT void siglongjmp(void* buffer, int value) {
  jump(next_siglongjmp, buffer, value);
}

PPROFKIT_EXPORT void __longjmp_chk(void* buffer, int value) {
  jump(next_longjmp_chk, buffer, value);
}

}  // namespace pprofkit::runtime

// setjmp must see its caller's own frame, so these jump to it, which C++ cannot promise to do.
asm(R"(
  .macro pprofkit_before_setjmp name, which
  .pushsection .text
  .globl \name
  .type \name, %function
  .p2align 4
\name:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  mov $\which, %edx
  call pprofkit_note_setjmp
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
)"
#else
    R"(
  hint 34
  stp x0, x1, [sp, -32]!
  .cfi_adjust_cfa_offset 32
  str x30, [sp, 16]
  .cfi_rel_offset x30, 16
  mov x2, \which
  bl pprofkit_note_setjmp
  mov x16, x0
  ldr x30, [sp, 16]
  .cfi_restore x30
  ldp x0, x1, [sp], 32
  .cfi_adjust_cfa_offset -32
  br x16
)"
#endif
    R"(
  .cfi_endproc
  .size \name, . - \name
  .popsection
  .endm
  pprofkit_before_setjmp setjmp, 0
  pprofkit_before_setjmp _setjmp, 1
  pprofkit_before_setjmp __sigsetjmp, 2
)");
