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
std::size_t spare_thread_count;

std::size_t size_below_thread() {
  return getpagesize() + side_stack_size;
}

void* map_thread() {
  const KeepErrno keep_errno;
  auto* start = static_cast<char*>(map_memory(size_below_thread() + sizeof(Thread)));
  if (start == nullptr) {
    return nullptr;
  }
  mprotect(start, getpagesize(), PROT_NONE);
  return start + size_below_thread();
}

}  // namespace

ThreadRange all_threads() {
  return ThreadRange(first_thread);
}

Thread* allocate_thread() {
  void* memory = nullptr;
  {
    const Busy busy;
    const Lock registry(registry_mutex);
    if (spare_threads != nullptr) {
      memory = spare_threads;
      spare_threads = spare_threads->next;
      --spare_thread_count;
    }
  }
  if (memory == nullptr) {
    memory = map_thread();
  }
  if (memory == nullptr) {
    return nullptr;
  }
  std::memset(memory, 0, offsetof(Thread, jump_marks));
  return static_cast<Thread*>(memory);
}

void free_thread(Thread& thread) {
  const Busy busy;
  const Lock registry(registry_mutex);
  if (spare_thread_count == max_spare_threads) {
    munmap(reinterpret_cast<char*>(&thread) - size_below_thread(), size_below_thread() + sizeof thread);
    return;
  }
  thread.next = spare_threads;
  spare_threads = &thread;
  ++spare_thread_count;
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
