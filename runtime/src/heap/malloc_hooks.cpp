#include <malloc.h>

#include <cstdlib>

#include "heap/allocator.hpp"

// Weak references make the linker export these from an executable that has them built in.
extern "C" {
using AllocationHook = void(const void*, std::size_t);
using ReleaseHook = void(const void*);
__attribute__((weak, visibility("default"))) int MallocHook_AddNewHook(AllocationHook*);
__attribute__((weak, visibility("default"))) int MallocHook_AddDeleteHook(ReleaseHook*);
__attribute__((weak, visibility("default"))) int __sanitizer_install_malloc_and_free_hooks(AllocationHook*,
                                                                                           ReleaseHook*);
__attribute__((weak, visibility("default"))) std::size_t __sanitizer_get_allocated_size(const void*);
}

namespace pprofkit::runtime {

PPROFKIT_NEXT Next<void*(std::size_t)> next_malloc{"malloc"};
PPROFKIT_NEXT Next<void(void*)> next_free{"free"};

namespace {

PPROFKIT_NEXT Next<void*(std::size_t, std::size_t)> next_calloc{"calloc"};
PPROFKIT_NEXT Next<void*(void*, std::size_t)> next_realloc{"realloc"};
PPROFKIT_NEXT Next<void*(std::size_t, std::size_t)> next_memalign{"memalign"};
PPROFKIT_NEXT Next<void*(std::size_t, std::size_t)> next_aligned_alloc{"aligned_alloc"};
PPROFKIT_NEXT Next<int(void**, std::size_t, std::size_t)> next_posix_memalign{"posix_memalign"};
PPROFKIT_NEXT Next<void*(std::size_t)> next_valloc{"valloc"};
PPROFKIT_NEXT Next<void*(std::size_t)> next_pvalloc{"pvalloc"};
PPROFKIT_NEXT Next<std::size_t(void*)> next_usable_size{"malloc_usable_size"};

bool allocations_reach_us;

// LeakSanitizer knows the loader's own blocks by who asked for them, so we must not stand in between. Its
// hooks tell us instead.
bool sanitizer_allocates() {
  return __sanitizer_get_allocated_size != nullptr;
}

bool try_allocation() {
  const Busy busy;
  auto* allocate = reinterpret_cast<void* (*)(std::size_t)>(find_symbol(RTLD_DEFAULT, "malloc"));
  auto* release = reinterpret_cast<void (*)(void*)>(find_symbol(RTLD_DEFAULT, "free"));
  const std::uint64_t before = local.allocated_bytes.load();
  release(allocate(1));
  return local.allocated_bytes.load() != before;
}

// The process's first allocation may be the message of a failed dlsym, which the next one frees and dlerror
// enlarges. Looking those functions up only then would start over without end.
__attribute__((noinline)) void* allocate_first(std::size_t size) {
  next_free.get();
  next_realloc.get();
  void* block = next_malloc.call(size);
  if (!sanitizer_allocates()) {
    note_allocation(block, size);
  }
  return block;
}

// Kept apart, so that the usual path needs no stack frame.
__attribute__((noinline)) void* allocate_slowly(std::size_t size) {
  void* block = next_malloc.get()(size);
  note_fresh_allocation(block, size);
  return block;
}

__attribute__((noinline)) void release_slowly(void* block) {
  note_release_slowly(block);
  next_free.get()(block);
}

}  // namespace

void prepare_allocator_hooks() {
  allocations_reach_us = try_allocation();
  if (allocations_reach_us) {
    prepare_new_hooks();
    return;
  }
  if (MallocHook_AddNewHook != nullptr && MallocHook_AddDeleteHook != nullptr) {
    MallocHook_AddNewHook(note_allocation);
    MallocHook_AddDeleteHook(note_release);
  } else if (__sanitizer_install_malloc_and_free_hooks != nullptr) {
    __sanitizer_install_malloc_and_free_hooks(note_allocation, note_release);
  }
  allocations_reach_us = try_allocation();
}

bool heap_is_seen() {
  return allocations_reach_us;
}

bool heap_is_of_sanitizer() {
  return sanitizer_allocates();
}

PPROFKIT_EXPORT void* malloc(std::size_t size) noexcept {
  if (!next_malloc.is_known()) [[unlikely]] {
    return allocate_first(size);
  }
  return sanitizer_allocates() || count_allocation_quickly(size) ? next_malloc.call(size)
                                                                 : allocate_slowly(size);
}

PPROFKIT_EXPORT void free(void* block) noexcept {
  may_be_recorded(block) && !sanitizer_allocates() ? release_slowly(block) : next_free.call(block);
}

// C23 lets these ignore the sizes. That suits every allocator, whether or not it has them itself.
PPROFKIT_EXPORT void free_sized(void* block, std::size_t) noexcept {
  free(block);
}

PPROFKIT_EXPORT void free_aligned_sized(void* block, std::size_t, std::size_t) noexcept {
  free(block);
}

PPROFKIT_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  if (sanitizer_allocates()) {
    return next_calloc.call(count, size);
  }
  return allocate_counted(count * size, [&] { return next_calloc.get()(count, size); });
}

PPROFKIT_EXPORT void* realloc(void* block, std::size_t size) noexcept {
  if (sanitizer_allocates()) {
    return next_realloc.call(block, size);
  }
  return reallocate_counted(block, size, [&] { return next_realloc.get()(block, size); });
}

PPROFKIT_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocate_counted(size, [&] { return next_memalign.get()(alignment, size); });
}

PPROFKIT_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate_counted(size, [&] { return next_aligned_alloc.get()(alignment, size); });
}

PPROFKIT_EXPORT int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  int error = 0;
  allocate_counted(size, [&] {
    error = next_posix_memalign.get()(block, alignment, size);
    return error == 0 ? *block : nullptr;
  });
  return error;
}

PPROFKIT_EXPORT void* valloc(std::size_t size) noexcept {
  return allocate_counted(size, [&] { return next_valloc.get()(size); });
}

PPROFKIT_EXPORT void* pvalloc(std::size_t size) noexcept {
  return allocate_counted(size, [&] { return next_pvalloc.get()(size); });
}

PPROFKIT_EXPORT std::size_t malloc_usable_size(void* block) noexcept {
  const std::size_t size = next_usable_size.call(block);
  if (every_block_is_recorded.load(relaxed)) {
    note_usable_size(block, size);
  }
  return size;
}

}  // namespace pprofkit::runtime
