// Programs that lose some blocks, and keep others in every place where a pointer can be.

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include <pprofkit/pprofkit.hpp>

#include "library.h"
#include "subject.h"

void* plain(void* volatile* block) {
  return const_cast<void*>(static_cast<volatile void*>(block));
}

// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function.
#define SITE(name)                                         \
  __attribute__((noinline)) void* name(std::size_t size) { \
    keep(#name);                                           \
    void* block = malloc(size);                            \
    keep(block);                                           \
    return block;                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

SITE(lose_plainly)
SITE(lose_large)
SITE(lose_before_free_chunk)
SITE(lose_head)
SITE(lose_tail)
SITE(lose_ring)
SITE(lose_in_thread)
SITE(lose_in_freed)
SITE(lose_in_child)
SITE(hold)

// A pointer that was left on the stack would keep its block reachable, for any leak checker.
__attribute__((noinline)) void wipe_stack() {
  char below[16384] = {};
  keep(below);
}

void* volatile global;
void* volatile interior;
thread_local void* volatile of_thread;

__attribute__((noinline)) void lose_blocks() {
  {
    const pprofkit::Label label("request", "login");
    for (int count = 0; count < 1000; ++count) {
      lose_plainly(94);
    }
  }
  lose_large(1'000'000);
  auto* volatile* head = static_cast<void**>(lose_head(16));
  head[0] = lose_tail(200);
  auto* volatile* first = static_cast<void**>(lose_ring(48));
  auto* volatile* second = static_cast<void**>(lose_ring(48));
  first[0] = plain(second);
  second[0] = plain(first);
  auto* volatile* freed = static_cast<void**>(hold(300));
  freed[20] = lose_in_freed(70);
  free(plain(freed));
  std::thread([] { of_thread = lose_in_thread(500); }).join();
  lose_before_free_chunk(4008);
}

__attribute__((noinline)) void hold_blocks() {
  auto* volatile* outer = static_cast<void**>(hold(1000));
  outer[5] = hold(1000);
  global = plain(outer);
  of_thread = hold(1000);
  pthread_key_t key = 0;
  pthread_key_create(&key, nullptr);
  pthread_setspecific(key, hold(1000));
  keep_in_early_block(hold(1000));
  static auto* strings = new std::vector<std::string>(10, std::string(100, 'x'));
  keep(strings);
  keep(dlopen("libm.so.6", RTLD_NOW));
}

int mixed(char**) {
  hold_blocks();
  lose_blocks();
  wipe_stack();
  return 0;
}

// As in a tcmalloc that is linked statically.
struct MallocExtension {
  __attribute__((noinline)) static void start() { keep(malloc(8)); }
};

std::atomic<int> threads_ready;

// LeakSanitizer or valgrind would call some of these leaks.
int holds_everywhere(char** arguments) {
  hold_blocks();
  MallocExtension::start();
  interior = static_cast<char*>(hold(1000)) + 500;
  auto* mapped = static_cast<void* volatile*>(
      mmap(nullptr, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  mapped[1 << 26] = hold(1000);
  std::thread([] {
    void* volatile on_stack = hold(1000);
    of_thread = hold(1000);
    ++threads_ready;
    while (on_stack != nullptr) {
      pause();
    }
  }).detach();
  static void* volatile word = hold(8);
  // Where blocks of eight bytes touch, such a pointer is also that of the next one.
  static auto* volatile empty_array = malloc_usable_size(word) > 8 ? new std::string[0] : nullptr;
  keep(empty_array);
  static auto* volatile* const roomy = static_cast<void**>(hold(1));
  roomy[malloc_usable_size(plain(roomy)) / sizeof(void*) - 1] = hold(1000);
  std::thread([] {
    epoll_event event{};
    epoll_wait(epoll_create1(0), &event, 1, -1);
    abort();
  }).detach();
  std::thread([] {
    const void* in_register = hold(1000);
    wipe_stack();
    ++threads_ready;
    while (true) {
      keep(in_register);
    }
  }).detach();
  std::thread([] {
    ++threads_ready;
    for (void* volatile block = nullptr;; free(block)) {
      block = hold(100);
    }
  }).detach();
  while (threads_ready < 3) {
    usleep(1000);
  }
  void* volatile in_main = hold(1000);
  const std::string ending = arguments[0];
  if (ending == "thread") {
    std::thread([] { std::exit(0); }).join();
  }
  if (ending == "quick_exit") {
    std::quick_exit(0);
  }
  if (ending == "daemon" && daemon(1, 1) != 0) {
    return 1;
  }
  ending == "_exit" ? _exit(0) : std::exit(in_main == nullptr ? 1 : 0);
}

int forks(char**) {
  global = hold(1000);
  lose_plainly(94);
  if (fork() == 0) {
    *static_cast<void* volatile*>(global) = hold(1000);
    lose_in_child(300);
  }
  wait(nullptr);
  wipe_stack();
  return 0;
}

__attribute__((noinline)) char* from_pool(char* place, std::size_t size) {
  pprofkit::allocated("nodes", place, size);
  return place;
}

int pool(char**) {
  char* chunk = static_cast<char*>(hold(64'000));
  global = chunk;
  interior = from_pool(chunk + 1000, 100);
  pprofkit::freed("nodes", from_pool(chunk + 2000, 200));
  *reinterpret_cast<void* volatile*>(from_pool(chunk + 3008, 400)) = lose_tail(50);
  wipe_stack();
  return 0;
}

__attribute__((noinline)) void reuse_block() {
  auto* volatile* freed = static_cast<void**>(hold(300));
  freed[20] = lose_in_freed(70);
  free(plain(freed));
  global = hold(300);
}

// The only pointer is in a part of a block that has not been written since its memory was last in use.
int reuses(char**) {
  reuse_block();
  return 0;
}

int killed(char**) {
  lose_plainly(94);
  return raise(SIGKILL);
}

int main(int, char** arguments) {
  static const Scenario scenarios[] = {{"mixed", mixed},   {"holds_everywhere", holds_everywhere},
                                       {"forks", forks},   {"pool", pool},
                                       {"killed", killed}, {"reuses", reuses}};
  return RUN_SCENARIO(scenarios, arguments);
}
