// Programs whose resident memory has a known makeup. Each says what the kernel counted at its peak.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <barrier>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <pprofkit/pprofkit.hpp>

#include "subject.h"

constexpr std::size_t mib = 1 << 20;

HELPER char* touched(void* memory, std::size_t size) {
  std::memset(memory, 1, size);
  keep(memory);
  return static_cast<char*>(memory);
}

// Without huge pages, so that only the touched ones are there.
HELPER void* map_anonymous(std::size_t size, int flags = MAP_PRIVATE) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  return memory;
}

std::int64_t kernel_figure(const char* file, const std::string& name) {
  std::ifstream figures(file);
  std::string word;
  while (figures >> word && word != name) {
  }
  std::int64_t kilobytes = 0;
  figures >> kilobytes;
  return kilobytes * 1024;
}

void say_resident() {
  say("resident", kernel_figure("/proc/self/smaps_rollup", "Rss:"));
}

// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function.
#define SITE(name, expression)                             \
  __attribute__((noinline)) char* name(std::size_t size) { \
    keep(#name);                                           \
    char* memory = static_cast<char*>(expression);         \
    keep(memory);                                          \
    return memory;                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

SITE(large_block, touched(malloc(size), size))
SITE(small_block, touched(malloc(size), size))
SITE(half_used_block, touched(malloc(size), size / 2))
SITE(mapped_region, touched(map_anonymous(size), size))
SITE(reserved_region, touched(map_anonymous(size), mib))
SITE(remapped_region, touched(mremap(map_anonymous(mib), mib, size, MREMAP_MAYMOVE), size))
SITE(shared_region, touched(map_anonymous(size, MAP_SHARED), size))
SITE(break_region, touched(sbrk(static_cast<std::intptr_t>(size)), size))
SITE(raw_region, touched(reinterpret_cast<void*>(syscall(SYS_mmap, 0, size, PROT_WRITE,
                                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L)),
                         size))

__attribute__((noinline)) void read_zeros(std::size_t size) {
  const auto* zeros = static_cast<volatile char*>(map_anonymous(size));
  for (std::size_t at = 0; at < size; at += 4096) {
    (void)zeros[at];
  }
}

__attribute__((noinline)) void map_file(std::size_t size) {
  std::ofstream("data") << std::string(size, 'x');
  keep(mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, open("data", O_RDONLY), 0));
}

char table[12 * mib];

// It frees everything and exits as soon as it has reached its peak.
int every_kind(char**) {
  map_file(6 * mib);
  touched(table, sizeof table);
  std::barrier is_measured(2);
  std::thread deep([&] {
    char buffer[4 * mib];
    touched(buffer, sizeof buffer);
    is_measured.arrive_and_wait();
    is_measured.arrive_and_wait();
  });
  is_measured.arrive_and_wait();
  read_zeros(50 * mib);
  reserved_region(4096 * mib);
  munmap(mapped_region(24 * mib) + 16 * mib, 8 * mib);
  remapped_region(10 * mib);
  shared_region(7 * mib);
  raw_region(5 * mib);
  break_region(3 * mib);
  std::vector<char*> blocks(30'000);
  {
    const pprofkit::Label label("owner", "index");
    for (char*& block : blocks) {
      block = small_block(1024);
    }
  }
  blocks.push_back(half_used_block(80 * mib));
  blocks.push_back(large_block(40 * mib));
  say_resident();
  for (; !blocks.empty(); blocks.pop_back()) {
    free(blocks.back());
  }
  is_measured.arrive_and_wait();
  deep.join();
  return 0;
}

// Each thread frees all but a tenth of its small blocks. Their pages stay, and large blocks come on top.
int fragments(char**) {
  std::vector<std::thread> threads(4);
  std::barrier together(static_cast<std::ptrdiff_t>(threads.size()));
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      std::vector<char*> blocks(40'000);
      for (char*& block : blocks) {
        block = small_block(256);
      }
      together.arrive_and_wait();
      for (std::size_t index = 0; index < blocks.size(); ++index) {
        free(index % 10 == 0 ? nullptr : blocks[index]);
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  large_block(48 * mib);
  say_resident();
  return 0;
}

// Three children share the parent's block, and each changes a quarter of it and adds a block of its own.
int forks(char**) {
  char* inherited = large_block(64 * mib);
  shared_region(16 * mib);
  int ready[2];
  int done[2];
  if (pipe(ready) != 0 || pipe(done) != 0) {
    return 1;
  }
  char byte = 0;
  for (int child = 0; child < 3; ++child) {
    if (fork() == 0) {
      close(done[1]);
      touched(inherited, 16 * mib);
      half_used_block(64 * mib);
      _exit(write(ready[1], &byte, 1) == 1 && read(done[0], &byte, 1) == 0 ? 0 : 1);
    }
    if (read(ready[0], &byte, 1) != 1) {
      return 1;
    }
  }
  // Growing and then shrinking makes it wait until it has been measured.
  munmap(mapped_region(32 * mib), 32 * mib);
  close(done[1]);
  while (wait(nullptr) > 0) {
  }
  return 0;
}

// The child's mapping is in three pieces, and the parent maps a part of the same pages once more.
int shares_unevenly(char**) {
  char* region = shared_region(24 * mib);
  touched(mremap(region, 0, 20 * mib, MREMAP_MAYMOVE), 20 * mib);
  if (fork() == 0) {
    mprotect(touched(region, 24 * mib) + 8 * mib, 4096, PROT_READ);
    munmap(mapped_region(16 * mib), 16 * mib);
    _exit(0);
  }
  wait(nullptr);
  return 0;
}

// A thread's heap grows by a page at a time while it is being measured.
int creeps(char**) {
  std::thread([] {
    for (int count = 0; count < 20'000; ++count) {
      small_block(4000);
      spin(MS / 50);
    }
  }).join();
  say_resident();
  return 0;
}

int killed_at_peak(char**) {
  say("peak", 200 * mib);
  large_block(200 * mib);
  return raise(SIGKILL);
}

SITE(leak_a_request, malloc(size))
SITE(fill_cache, malloc(size))
SITE(fill_slow_cache, malloc(size))
SITE(serve_request, malloc(size))

__attribute__((noinline)) void log_request() {
  static std::vector<char> log;
  log.insert(log.end(), 3000, 'x');
}

// It never exits. Its work follows the wall clock, so that a busy machine does not bend its curves.
int server(char**) {
  std::deque<char*> recent;
  const std::int64_t start = wall_clock();
  for (std::int64_t request = 0;; ++request) {
    while (wall_clock() - start < request * MS) {
      usleep(500);
    }
    leak_a_request(2000);
    log_request();
    mapped_region(4096);
    recent.push_back(fill_cache(20'000));
    if (recent.size() > 300) {
      free(recent.front());
      recent.pop_front();
    }
    if (request < 1500) {
      fill_slow_cache(4000);
    }
    free(serve_request(3000));
  }
}

__attribute__((noinline)) void append_numbers() {
  std::vector<int> numbers;
  for (int number = 0; number < 50'000; ++number) {
    numbers.push_back(number);  // NOLINT(performance-inefficient-vector-operation)
  }
  keep(numbers.data());
}

__attribute__((noinline)) void append_reserved() {
  std::vector<int> numbers;
  numbers.reserve(50'000);
  numbers.resize(50'000);
  keep(numbers.data());
}

__attribute__((noinline)) void extend_buffer() {
  void* buffer = nullptr;
  for (std::size_t size = 100; size <= 100'000; size += 100) {
    void* larger = realloc(buffer, size);
    keep(buffer = larger != nullptr ? larger : buffer);
  }
  free(buffer);
}

SITE(scratch_block, malloc(size))
SITE(paired_block, malloc(size))

int waste(char**) {
  for (int round = 0; round < 100; ++round) {
    append_numbers();
    append_reserved();
  }
  extend_buffer();
  char* held = paired_block(3000);
  for (int round = 0; round < 20'000; ++round) {
    free(scratch_block(3000));
    free(std::exchange(held, paired_block(3000)));
  }
  usleep(20'000);
  free(held);
  return 0;
}

// One thread allocates and another frees, so the same addresses go back and forth between them.
int hand_over(char**) {
  constexpr int count = 200'000;
  static std::atomic<char*> slots[64];
  std::thread consumer([] {
    for (int index = 0; index < count; ++index) {
      char* block = nullptr;
      while ((block = slots[index % 64].exchange(nullptr)) == nullptr) {
        sched_yield();
      }
      free(index % 2 == 0 ? block : realloc(block, 3000));
    }
  });
  for (int index = 0; index < count; ++index) {
    char* block = scratch_block(2000);
    while (slots[index % 64].load() != nullptr) {
      sched_yield();
    }
    slots[index % 64] = block;
  }
  consumer.join();
  return 0;
}

SITE(pool_chunk, touched(malloc(size), size))

__attribute__((noinline)) char* from_pool(char* place, std::size_t size) {
  pprofkit::allocated("nodes", place, size);
  return place;
}

// Its chunks have 16 MiB in all. Three quarters are handed out, and a third of those are given back.
int pool(char** arguments) {
  const std::size_t chunk_size = std::strtoul(arguments[0], nullptr, 10);
  const bool is_mapped = arguments[1] != nullptr;
  for (std::size_t chunks = 0; chunks < 16 * mib / chunk_size; ++chunks) {
    char* chunk = is_mapped ? mapped_region(chunk_size) : pool_chunk(chunk_size);
    for (std::size_t at = 0; at < chunk_size / 4 * 3; at += 64) {
      from_pool(chunk + at, 64);
    }
    for (std::size_t at = 0; at < chunk_size / 4; at += 64) {
      pprofkit::freed("nodes", chunk + at);
    }
  }
  // So that the peak comes after all that.
  large_block(8 * mib);
  say_resident();
  return 0;
}

// It is emptied again and again without a word.
int arena(char**) {
  char* chunk = pool_chunk(mib);
  std::minstd_rand random;
  for (int round = 0; round < 200; ++round) {
    for (std::size_t at = 0, size = 0; (size = 100 + random() % 2000) < mib - at; at += size) {
      from_pool(chunk + at, size);
    }
  }
  return 0;
}

int main(int, char** arguments) {
  static const Scenario scenarios[] = {{"every_kind", every_kind},
                                       {"fragments", fragments},
                                       {"forks", forks},
                                       {"server", server},
                                       {"waste", waste},
                                       {"hand_over", hand_over},
                                       {"pool", pool},
                                       {"arena", arena},
                                       {"shares_unevenly", shares_unevenly},
                                       {"killed_at_peak", killed_at_peak},
                                       {"creeps", creeps}};
  return RUN_SCENARIO(scenarios, arguments);
}
