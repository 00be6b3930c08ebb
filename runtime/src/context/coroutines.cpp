// A coroutine runs on top of whoever resumed it. Its context hides that one's until it suspends.

#include <pprofkit/pprofkit.h>
#include <pprofkit/probe.h>

#include <algorithm>

#include "context/flow_pool.hpp"
#include "context/labels.hpp"
#include "context/states.hpp"
#include "context/tasks.hpp"
#include "unwind/checked_memory.hpp"

namespace pprofkit::runtime {
namespace {

// A coroutine that is starting.
struct Newcomer {
  Address frame;     // 0 if the compiler does not tell.
  Address variable;  // The first of its own, which lies in the frame.
  Address pc;
};

// A handle is the frame's address. Libraries such as Asio keep that of the promise, which comes soon after.
constexpr Address furthest_promise = 64;

// A frame starts with the address of the function that resumes it, and that function is running. So of all
// the pointers to code that a frame may hold, this one is the nearest below the pc.
Address find_frame(const Newcomer& newcomer, Address lowest) {
  constexpr Address longest_prologue = 64 << 10;
  const KeepErrno keep_errno;
  NearbyMemory memory(newcomer.variable);
  Address frame = 0;
  Address nearest = longest_prologue;
  Address word = 0;
  for (Address at = newcomer.variable - sizeof word; at >= lowest && memory.read_word(at, word);
       at -= sizeof word) {
    if (newcomer.pc - word < nearest) {
      nearest = newcomer.pc - word;
      frame = at;
    }
  }
  return frame;
}

bool is_awaited(const Newcomer& newcomer, const Offer& offer) {
  constexpr Address furthest_variable = 4096;
  return std::ranges::any_of(offer.words, [&](Address word) {
    const bool must_search =
        newcomer.frame == 0 && word > furthest_promise && newcomer.variable - word < furthest_variable;
    const Address frame = must_search ? find_frame(newcomer, word - furthest_promise) : newcomer.frame;
    return frame != 0 && word - frame <= furthest_promise;
  });
}

bool stands(const Offer& offer) {
  return offer.awaiting != nullptr && offer.awaiting->turn.load(std::memory_order_acquire) == offer.turn;
}

// Nothing but the program's own logic keeps another thread from resuming the awaiting coroutine meanwhile.
// So its task is held only if it is still open.
Task* take_offer(const Offer& offer, Parked& parked) {
  const Parked& awaiting = offer.awaiting->parked;
  copy_labels(parked.labels, awaiting.labels);
  parked.slice_count = awaiting.slice_count;
  std::copy_n(awaiting.sites, parked.slice_count, parked.sites);
  const std::size_t count = awaiting.frame_count;
  return count != 0 ? hold_task_if_open(awaiting.frames[count - 1].task, offer.awaiting->task_id) : nullptr;
}

// A generator keeps only the labels that it set itself, and takes the rest from whoever resumes it.
void rebase_labels(FlowRecord& record, Thread& thread) {
  shared::LabelSet labels;
  copy_flow_labels(labels, thread);
  for (const shared::Label label : std::span(record.parked.labels.items, record.parked.labels.count)) {
    const shared::Label* outer = find_label(record.outer_labels, label.key);
    if (label.value != (outer != nullptr ? outer->value : 0)) {
      exchange_label(labels, label.key, label.value);
    }
  }
  copy_labels(record.parked.labels, labels);
}

void enter_coroutine(FlowRecord& record, Thread& thread) {
  add_unshared<std::uint64_t>(record.turn, 1);
  record.is_running = true;
  record.outer_flow = context_of(thread).flow;
  record.outer_slice_base = context_of(thread).slice_base;
  record.floor = floor_of(thread);
  copy_flow_labels(record.outer_labels, thread);
  unpark(thread, record.parked);
}

void leave_coroutine(FlowRecord& record, Thread& thread) {
  const Task* task = context_of(thread).tasks.current;
  record.task_id = task != nullptr ? task->id.load(relaxed) : 0;
  park(thread, record.floor, record.parked);
  context_of(thread).flow = record.outer_flow;
  context_of(thread).slice_base = record.outer_slice_base;
  restore_labels(thread, record.outer_labels);
  follow_top_frame(thread);
  record.is_running = false;
}

FlowRecord* begin_coroutine(const Newcomer& newcomer, bool is_generator) {
  Thread* thread = this_thread();
  const Busy busy;
  FlowRecord* record = thread != nullptr && !busy.nested() ? allocate_flow(*thread) : nullptr;
  if (record == nullptr) {
    return nullptr;
  }
  Parked& parked = record->parked;
  start_parked(parked, new_flow_id(*thread), no_labels);
  Offer& offer = context_of(*thread).flows.offer;
  Task* task = nullptr;
  if (stands(offer) && is_awaited(newcomer, offer)) {
    // A coroutine has left the thread before it awaits a generator, so there is no resumer to work for.
    is_generator = false;
    task = take_offer(offer, parked);
    offer.awaiting = nullptr;
  } else {
    copy_flow_labels(parked.labels, *thread);
    task = is_generator ? nullptr : hold_current_task(*thread);
  }
  record->is_generator = is_generator;
  if (!is_generator) {
    parked.last_serial = context_of(*thread).tasks.last_serial + 1;
    parked.frames[parked.frame_count++] = adopted_frame(task, parked.last_serial);
  }
  enter_coroutine(*record, *thread);
  return record;
}

void suspend_coroutine(FlowRecord* record, const void* awaited, std::size_t size) {
  const Busy busy;
  if (record == nullptr || !record->is_running || busy.nested()) {
    return;
  }
  Thread* thread = thread_running(record->parked.flow);
  if (thread == nullptr) {
    return;
  }
  leave_coroutine(*record, *thread);
  if (size >= sizeof(Address)) {
    Offer& offer = context_of(*thread).flows.offer;
    offer = {record, record->turn.load(relaxed), {}};
    std::memcpy(offer.words, awaited, std::min(size, sizeof offer.words));
  }
}

void resume_coroutine(FlowRecord* record) {
  Thread* thread = record != nullptr && !record->is_running ? this_thread() : nullptr;
  const Busy busy;
  if (thread == nullptr || busy.nested()) {
    return;
  }
  if (record->is_generator) {
    rebase_labels(*record, *thread);
  }
  enter_coroutine(*record, *thread);
}

void end_coroutine(FlowRecord*& record) {
  suspend_coroutine(record, nullptr, 0);
  const Busy busy;
  if (record != nullptr && !busy.nested()) {
    // If it still counts as running, some thread has its frames.
    if (!record->is_running) {
      abandon(record->parked);
    }
    free_flow(*record);
  }
  record = nullptr;
}

}  // namespace

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_flow_begin(pprofkit_flow* flow, const void* frame,
                                                                  int is_generator) {
  const Newcomer newcomer{reinterpret_cast<Address>(frame), reinterpret_cast<Address>(flow),
                          reinterpret_cast<Address>(__builtin_return_address(0))};
  inside<FlowHandle>(flow).record = begin_coroutine(newcomer, is_generator != 0);
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_flow_suspend(pprofkit_flow* flow, const void* awaited,
                                                                    unsigned long size) {
  suspend_coroutine(inside<FlowHandle>(flow).record, awaited, size);
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_flow_resume(pprofkit_flow* flow) {
  resume_coroutine(inside<FlowHandle>(flow).record);
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_flow_end(pprofkit_flow* flow) {
  end_coroutine(inside<FlowHandle>(flow).record);
}

PPROFKIT_EXPORT void pprofkit_coroutine_begin(pprofkit_coroutine* coroutine) {
  inside<FlowHandle>(coroutine).record = begin_coroutine({}, false);
}

PPROFKIT_EXPORT void pprofkit_coroutine_suspend(pprofkit_coroutine* coroutine) {
  suspend_coroutine(inside<FlowHandle>(coroutine).record, nullptr, 0);
}

PPROFKIT_EXPORT void pprofkit_coroutine_resume(pprofkit_coroutine* coroutine) {
  resume_coroutine(inside<FlowHandle>(coroutine).record);
}

PPROFKIT_EXPORT void pprofkit_coroutine_end(pprofkit_coroutine* coroutine) {
  end_coroutine(inside<FlowHandle>(coroutine).record);
}

}  // namespace pprofkit::runtime
