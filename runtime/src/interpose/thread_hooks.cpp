// Every new thread starts here, to inherit its creator's labels and task and to get a sampling timer.

#include <threads.h>

#include "context/labels.hpp"
#include "context/tasks.hpp"
#include "core/next.hpp"
#include "core/session.hpp"
#include "core/thread.hpp"
#include "openmp/pool_threads.hpp"
#include "unwind/side_stack.hpp"
#include "unwind/unwinder.hpp"

namespace pprofkit::runtime {
namespace {

PPROFKIT_NEXT Next<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> next_pthread_create{
    "pthread_create"};
PPROFKIT_NEXT Next<int(thrd_t*, thrd_start_t, void*)> next_thrd_create{"thrd_create"};

// Every std::thread has the same entry function, so the creating code tells them apart.
std::uint64_t describe_origin(Thread& creator, const void* entry) {
  std::uint64_t origin = reinterpret_cast<std::uintptr_t>(entry);
  for (std::size_t index = 0; index < creator.labels.count; ++index) {
    const shared::Label label = creator.labels.items[index];
    origin = mix(origin, label.value != 0 ? label.key : 0);
  }
  const Busy busy;
  if (shared::Arena* arena = busy.nested() ? nullptr : current_arena()) {
    const KeepErrno keep_errno;
    constexpr std::size_t frames_to_reach_creator = 12;
    for (const shared::Frame frame : capture_call_stack(*arena, creator, frames_to_reach_creator)) {
      origin = mix(origin, frame);
    }
  }
  return origin;
}

Thread* prepare_thread(void* entry, void* argument) {
  Thread* creator = this_thread();
  // An allocator may start a thread of its own while we are inside the runtime.
  Thread* thread = creator != nullptr && !local.busy.load(relaxed) ? allocate_thread() : nullptr;
  if (thread != nullptr) {
    thread->entry = entry;
    thread->entry_argument = argument;
    thread->origin = describe_origin(*creator, entry);
    if (is_pool_thread(entry, *creator)) {
      clear_labels(thread->labels);
    } else {
      inherit_context(*thread, *creator);
    }
  }
  return thread;
}

__attribute__((noinline)) void enter_thread(Thread& thread) {
  begin_thread(thread);
  settle_inherited_task(thread, true);
}

// Ends in a tail call, so it is in no stack.
template <class Result>
Result run_thread(void* argument) {
  Thread& thread = *static_cast<Thread*>(argument);
  enter_thread(thread);
  return reinterpret_cast<Result (*)(void*)>(thread.entry)(thread.entry_argument);
}

template <class Result, class Create>
int create_thread(const pthread_attr_t* attributes, Result (*entry)(void*), void* argument, Create create) {
  Thread* thread = prepare_thread(reinterpret_cast<void*>(entry), argument);
  if (thread == nullptr) {
    return create(entry, argument);
  }
  note_stack_size(*thread, attributes);
  const int error = create(run_thread<Result>, thread);
  if (error != 0) {
    settle_inherited_task(*thread, false);
    free_thread(*thread);
  }
  return error;
}

}  // namespace

PPROFKIT_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*entry)(void*),
                                   void* argument) noexcept {
  return create_thread(attributes, entry, argument, [&](auto start, void* start_argument) {
    return next_pthread_create.get()(handle, attributes, start, start_argument);
  });
}

PPROFKIT_EXPORT int thrd_create(thrd_t* handle, thrd_start_t entry, void* argument) {
  return create_thread(nullptr, entry, argument, [&](auto start, void* start_argument) {
    return next_thrd_create.get()(handle, start, start_argument);
  });
}

}  // namespace pprofkit::runtime
