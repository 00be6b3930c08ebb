// Allocates through every entry point. Built with each allocator, with and without the runtime linked.

#include <dlfcn.h>
#include <malloc.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

#include "subject.h"

constexpr std::size_t block_size = 8192;
constexpr int block_count = 100;
constexpr std::align_val_t wide{256};

// Allocates block_count blocks, and keeps the last.
#define ALLOCATOR(name, allocate, release)               \
  __attribute__((noinline)) void name() {                \
    keep(#name);                                         \
    for (int count = 1; count <= block_count; ++count) { \
      void* block = allocate;                            \
      keep(block);                                       \
      if (count < block_count) {                         \
        release;                                         \
      }                                                  \
    }                                                    \
  }

inline void* posix_aligned() {
  void* block = nullptr;
  return posix_memalign(&block, 256, block_size) == 0 ? block : nullptr;
}

ALLOCATOR(by_malloc, malloc(block_size), free(block))
ALLOCATOR(by_calloc, calloc(8, block_size / 8), free(block))
ALLOCATOR(by_reallocarray, reallocarray(nullptr, 8, block_size / 8), free(block))
ALLOCATOR(by_memalign, memalign(256, block_size), free(block))
ALLOCATOR(by_aligned_alloc, aligned_alloc(256, block_size), free(block))
ALLOCATOR(by_posix_memalign, posix_aligned(), free(block))
ALLOCATOR(by_valloc, valloc(block_size), free(block))
ALLOCATOR(by_new, operator new(block_size), operator delete(block))
ALLOCATOR(by_new_sized, operator new(block_size), operator delete(block, block_size))
ALLOCATOR(by_new_array, operator new[](block_size), operator delete[](block))
ALLOCATOR(by_new_nothrow, operator new(block_size, std::nothrow), operator delete(block, std::nothrow))
ALLOCATOR(
    by_new_array_nothrow, operator new[](block_size, std::nothrow), operator delete[](block, block_size))
ALLOCATOR(by_new_aligned, operator new(block_size, wide), operator delete(block, wide))
ALLOCATOR(by_new_array_aligned, operator new[](block_size, wide), operator delete[](block, block_size, wide))
ALLOCATOR(by_new_aligned_nothrow, operator new(block_size, wide, std::nothrow),
                                  operator delete(block, block_size, wide))
ALLOCATOR(by_std_allocator, std::allocator<char>().allocate(block_size),
          std::allocator<char>().deallocate(static_cast<char*>(block), block_size))

__attribute__((noinline)) void by_realloc() {
  void* block = malloc(1000);
  for (const std::size_t size : {std::size_t{100'000}, SIZE_MAX / 4, std::size_t{300'000}}) {
    keep(block);
    if (void* moved = realloc(block, size)) {
      block = moved;
    }
  }
  keep(block);
}

int every_form(char**) {
  for (auto* allocate :
       {by_malloc, by_calloc, by_reallocarray, by_memalign, by_aligned_alloc, by_posix_memalign, by_valloc,
        by_new, by_new_sized, by_new_array, by_new_nothrow, by_new_array_nothrow, by_new_aligned,
        by_new_array_aligned, by_new_aligned_nothrow, by_std_allocator, by_realloc}) {
    allocate();
  }
  // Each allocator rounds this size up in its own way.
  void* block = malloc(1100);
  say("usable", static_cast<int64_t>(malloc_usable_size(block)));
  free(block);
  return 0;
}

#define CHURNER(name, size)                                    \
  __attribute__((noinline)) void name(int64_t bytes) {         \
    keep(#name);                                               \
    for (int64_t count = 0; count < bytes / (size); ++count) { \
      void* block = malloc(size);                              \
      keep(block);                                             \
      free(block);                                             \
    }                                                          \
  }

CHURNER(small_blocks, 40)
CHURNER(medium_blocks, 1000)
CHURNER(large_blocks, 25'000)

// volume BYTES: in ten rounds; a quarter in smaller blocks, and the rest in larger ones.
int volume(char** arguments) {
  const int64_t bytes = std::atoll(arguments[0]);
  for (int round = 0; round < 10; ++round) {
    (bytes < 1000 * MS ? small_blocks : medium_blocks)(bytes / 40);
    large_blocks(bytes / 40 * 3);
  }
  return 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the * is part of a type.
#define HOLDER(name)                                       \
  __attribute__((noinline)) void* name(std::size_t size) { \
    keep(#name);                                           \
    void* block = malloc(size);                            \
    keep(block);                                           \
    return block;                                          \
  }

// NOLINTEND(bugprone-macro-parentheses)

HOLDER(before_the_peak)
HOLDER(at_the_peak)
HOLDER(all_along)
HOLDER(after_the_peak)

int peak(char**) {
  all_along(1'000'000);
  free(before_the_peak(20'000'000));
  free(at_the_peak(30'000'000));
  after_the_peak(5'000'000);
  return 0;
}

// Many live blocks, freed in another order than they came.
int many_live(char**) {
  std::vector<void*> blocks(300'000);
  for (void*& block : blocks) {
    block = all_along(24);
  }
  for (std::size_t step = 0; step < blocks.size() - 1000; ++step) {
    free(blocks[step * 7919 % blocks.size()]);
  }
  return 0;
}

// The two paddings add up, so the innermost frame is always at one place, and only frame pointers lead out.
__attribute__((noinline)) void pad_inside(std::size_t padding, int depth) {
  keep(alloca(padding));
  depth > 0 ? pad_inside(16, depth - 1) : free(all_along(1));
  keep(&depth);
}

#define PADDER(name)                                                    \
  __attribute__((noinline)) void name(std::size_t padding, int depth) { \
    keep(#name);                                                        \
    keep(alloca(padding));                                              \
    pad_inside(4096 - padding, depth);                                  \
    keep(&depth);                                                       \
  }

PADDER(first_caller)
PADDER(second_caller)

// Stacks that differ only far from their ends, while the words of the earlier ones are still there.
int lookalikes(char** plugins) {
  for (int round = 0; round < 1200; ++round) {
    (round % 3 == 0 ? first_caller : second_caller)(round % 4 < 2 ? 1024 : 3072, round / 200 * 12);
  }
  for (; *plugins != nullptr; ++plugins) {
    void* plugin = dlopen(*plugins, RTLD_NOW);
    for (int round = 0; round < 20; ++round) {
      reinterpret_cast<int (*)()>(dlsym(plugin, "plugin_throw_and_catch"))();
    }
    dlclose(plugin);
  }
  return 0;
}

int main(int, char** arguments) {
  static const Scenario scenarios[] = {{"every_form", every_form},
                                       {"volume", volume},
                                       {"peak", peak},
                                       {"many_live", many_live},
                                       {"lookalikes", lookalikes}};
  return RUN_SCENARIO(scenarios, arguments);
}
