#include "heap/mappings.hpp"

#include "heap/looks.hpp"
#include "heap/sample_gaps.hpp"

namespace pprofkit::runtime {
namespace {

shared::Arena* arena_for_mappings(const Busy& busy) {
  shared::Arena* arena = busy.nested() ? nullptr : current_arena();
  return arena != nullptr && arena->settings.resident ? arena : nullptr;
}

}  // namespace

void note_mapping(AddressRange range) {
  const KeepErrno keep_errno;
  const Busy busy;
  shared::Arena* arena = arena_for_mappings(busy);
  if (arena == nullptr) {
    return;
  }
  const shared::HeapRecord change{
      .address = range.start, .size = range.size, .change = shared::HeapChange::map};
  // An allocator that holds its lock may be the caller, so a thread that we do not know is not adopted here.
  Thread* thread = local.thread;
  if (thread != nullptr && thread->slot != nullptr && !arena->paused()) {
    join_heap_sampling(arena->settings, *thread, local.allocated_bytes.load(relaxed));
    send_heap_change_with_origin(*arena, *thread, shared::HeapRecord(change));
  } else {
    send_heap_change(*arena, change);
  }
}

std::uint64_t prepare_unmapping(std::size_t size) {
  const KeepErrno keep_errno;
  const Busy busy;
  shared::Arena* arena = arena_for_mappings(busy);
  if (arena == nullptr) {
    return 0;
  }
  note_shrinking(*arena, size);
  return read_heap_ticks(*arena);
}

void note_unmapping(AddressRange range, std::uint64_t ticks) {
  const KeepErrno keep_errno;
  const Busy busy;
  if (shared::Arena* arena = ticks != 0 ? arena_for_mappings(busy) : nullptr) {
    send_heap_change(
        *arena,
        {.ticks = ticks, .address = range.start, .size = range.size, .change = shared::HeapChange::unmap});
  }
}

}  // namespace pprofkit::runtime
