#include "core/thread.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>

namespace pprofkit::runtime {

constinit thread_local Local local __attribute__((tls_model("initial-exec"))) = {};
Mutex registry_mutex;

namespace {

constexpr std::size_t max_spare_threads = 32;

Thread* first_thread;
Thread* spare_threads;
std::atomic<std::size_t> spare_thread_count;

std::size_t size_below_thread() {
  return getpagesize() + side_stack_size;
}

void* map_thread() {
  const KeepErrno keep_errno;
  const Busy busy;
  auto* start = static_cast<char*>(map_memory(size_below_thread() + sizeof(Thread)));
  if (start == nullptr) {
    return nullptr;
  }
  mprotect(start, getpagesize(), PROT_NONE);
  return start + size_below_thread();
}

AddressRange mapping_of(const Thread& thread) {
  const std::size_t page_size = getpagesize();
  return {reinterpret_cast<std::uintptr_t>(&thread) - size_below_thread(),
          size_below_thread() + (sizeof thread + page_size - 1) / page_size * page_size};
}

}  // namespace

ThreadRange all_threads() {
  return ThreadRange(first_thread);
}

Thread* allocate_thread() {
  void* memory = nullptr;
  if (spare_thread_count.load(relaxed) != 0) {
    const Busy busy;
    const Lock registry(registry_mutex);
    if (spare_threads != nullptr) {
      memory = spare_threads;
      spare_threads = spare_threads->next;
      --spare_thread_count;
    }
  }
  if (memory == nullptr) {
    return static_cast<Thread*>(map_thread());
  }
  std::memset(memory, 0, offsetof(Thread, jump_marks));
  return static_cast<Thread*>(memory);
}

void free_thread(Thread& thread) {
  const Busy busy;
  if (spare_thread_count.load(relaxed) >= max_spare_threads) {
    munmap(reinterpret_cast<void*>(mapping_of(thread).start), mapping_of(thread).size);
    return;
  }
  const Lock registry(registry_mutex);
  thread.next = spare_threads;
  spare_threads = &thread;
  ++spare_thread_count;
}

AddressRange next_thread_mapping(std::uintptr_t address) {
  AddressRange next{};
  for (Thread* first : {first_thread, spare_threads}) {
    for (const Thread& thread : ThreadRange(first)) {
      const AddressRange mapping = mapping_of(thread);
      next = mapping.end() > address && (next.size == 0 || mapping.start < next.start) ? mapping : next;
    }
  }
  return next;
}

void link_thread(Thread& thread) {
  thread.next = first_thread;
  thread.previous_link = &first_thread;
  if (first_thread != nullptr) {
    first_thread->previous_link = &thread.next;
  }
  first_thread = &thread;
}

void unlink_thread(Thread& thread) {
  *thread.previous_link = thread.next;
  if (thread.next != nullptr) {
    thread.next->previous_link = thread.previous_link;
  }
}

void forget_threads() {
  registry_mutex.reset();
  first_thread = nullptr;
}

void refresh_thread_name(Thread& thread) {
  std::uint64_t name[2] = {};
  prctl(PR_GET_NAME, name);
  thread.slot->name[0].store(name[0], relaxed);
  thread.slot->name[1].store(name[1], relaxed);
}

}  // namespace pprofkit::runtime
