// tcmalloc and jemalloc have an operator new that does not call malloc, so it is wrapped too.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "heap/allocator.hpp"

namespace pprofkit::runtime {
namespace {

using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// The standard library's operators only call malloc and free. Where nothing replaces them, so do we, which
// spares two calls.
std::atomic<bool> operators_are_standard;

size_t alignment_of() {
  return alignof(std::max_align_t);
}
template <class... Rest>
size_t alignment_of(align_val_t alignment, const Rest&...) {
  return static_cast<size_t>(alignment);
}
size_t alignment_of(const nothrow_t&) {
  return alignment_of();
}

template <class Function, class... Options>
__attribute__((noinline)) void* allocate_by_next(Next<Function>& next, size_t size,
                                                 const Options&... options) {
  Function* function = next.get();
  // A C program may have a plugin that brought its C++ library in for itself alone. That library is needed
  // only to throw.
  if (function == nullptr) {
    void* block = nullptr;
    if (posix_memalign(&block, std::max(alignment_of(options...), alignment_of()), size) == 0) {
      return block;
    }
    function = next.look_in("libstdc++.so.6");
    function = function != nullptr ? function : next.look_in("libc++.so.1");
  }
  if (function != nullptr) {
    return allocate_counted(size, [&] { return function(size, options...); });
  }
  if ((!std::is_same_v<Options, nothrow_t> && ...)) {
    complain({"operator new is out of memory, and there is no C++ library to throw std::bad_alloc."});
    std::abort();
  }
  return nullptr;
}

// Going through the standard operator would give a sample two more frames to walk.
template <class Function, class... Options>
__attribute__((noinline)) void* allocate_sampled(Next<Function>& next, size_t size,
                                                 const Options&... options) {
  void* block = next_malloc.call(size);
  note_fresh_allocation(block, size);
  return block != nullptr ? block : allocate_by_next(next, size, options...);
}

template <class Function, class... Options>
__attribute__((always_inline)) inline void* allocate(Next<Function>& next, size_t size,
                                                     const Options&... options) {
  if (operators_are_standard.load(relaxed) && size != 0) [[likely]] {
    if (!count_allocation_quickly(size)) [[unlikely]] {
      return allocate_sampled(next, size, options...);
    }
    if (void* block = next_malloc.call(size)) [[likely]] {
      return block;
    }
    local.allocated_bytes.store(local.allocated_bytes.load(relaxed) - size, relaxed);
  }
  return allocate_by_next(next, size, options...);
}

template <class Function, class... Options>
__attribute__((noinline)) void release_by_next(Next<Function>& next, void* block, Options... options) {
  note_release(block);
  if (Function* function = next.get()) {
    function(block, options...);
  } else {
    std::free(block);
  }
}

template <class Function, class... Options>
__attribute__((always_inline)) inline void release(Next<Function>& next, void* block, Options... options) {
  if (operators_are_standard.load(relaxed) && !may_be_recorded(block)) [[likely]] {
    next_free.call(block);
  } else {
    release_by_next(next, block, options...);
  }
}

bool is_standard_or_absent(void* function) {
  Dl_info info;
  return function == nullptr ||
         (dladdr(function, &info) != 0 && (std::strstr(info.dli_fname, "/libstdc++.so") != nullptr ||
                                           std::strstr(info.dli_fname, "/libc++") != nullptr));
}

}  // namespace

void prepare_new_hooks() {
  const void* own = module_of(reinterpret_cast<const void*>(&prepare_new_hooks));
  bool standard = true;
  for (const char* name : {"malloc", "free"}) {
    standard = standard && module_of(find_symbol(RTLD_DEFAULT, name)) == own;
  }
  for (const char* name : {"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"}) {
    standard = standard && module_of(find_symbol(RTLD_DEFAULT, name)) == own &&
               (!another_file_may_define(name) || is_standard_or_absent(find_symbol(RTLD_NEXT, name)));
  }
  operators_are_standard = standard;
}

}  // namespace pprofkit::runtime

using pprofkit::runtime::allocate;
using pprofkit::runtime::allocate_by_next;
using pprofkit::runtime::Next;
using pprofkit::runtime::release;
using pprofkit::runtime::release_by_next;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void* operator new(size_t size) {
  static PPROFKIT_NEXT Next<void*(size_t)> next{"_Znwm"};
  return allocate(next, size);
}

void* operator new(size_t size, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void*(size_t, const nothrow_t&)> next{"_ZnwmRKSt9nothrow_t"};
  return allocate(next, size, tag);
}

void* operator new(size_t size, align_val_t alignment) {
  static PPROFKIT_NEXT Next<void*(size_t, align_val_t)> next{"_ZnwmSt11align_val_t"};
  return allocate_by_next(next, size, alignment);
}

void* operator new(size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void*(size_t, align_val_t, const nothrow_t&)> next{
      "_ZnwmSt11align_val_tRKSt9nothrow_t"};
  return allocate_by_next(next, size, alignment, tag);
}

void operator delete(void* block) noexcept {
  static PPROFKIT_NEXT Next<void(void*)> next{"_ZdlPv"};
  release(next, block);
}

void operator delete(void* block, size_t size) noexcept {
  static PPROFKIT_NEXT Next<void(void*, size_t)> next{"_ZdlPvm"};
  release(next, block, size);
}

void operator delete(void* block, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void(void*, const nothrow_t&)> next{"_ZdlPvRKSt9nothrow_t"};
  release(next, block, tag);
}

void operator delete(void* block, align_val_t alignment) noexcept {
  static PPROFKIT_NEXT Next<void(void*, align_val_t)> next{"_ZdlPvSt11align_val_t"};
  release_by_next(next, block, alignment);
}

void operator delete(void* block, size_t size, align_val_t alignment) noexcept {
  static PPROFKIT_NEXT Next<void(void*, size_t, align_val_t)> next{"_ZdlPvmSt11align_val_t"};
  release_by_next(next, block, size, alignment);
}

void operator delete(void* block, align_val_t alignment, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void(void*, align_val_t, const nothrow_t&)> next{
      "_ZdlPvSt11align_val_tRKSt9nothrow_t"};
  release_by_next(next, block, alignment, tag);
}

void* operator new[](size_t size) {
  static PPROFKIT_NEXT Next<void*(size_t)> next{"_Znam"};
  return allocate(next, size);
}

void* operator new[](size_t size, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void*(size_t, const nothrow_t&)> next{"_ZnamRKSt9nothrow_t"};
  return allocate(next, size, tag);
}

void* operator new[](size_t size, align_val_t alignment) {
  static PPROFKIT_NEXT Next<void*(size_t, align_val_t)> next{"_ZnamSt11align_val_t"};
  return allocate_by_next(next, size, alignment);
}

void* operator new[](size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void*(size_t, align_val_t, const nothrow_t&)> next{
      "_ZnamSt11align_val_tRKSt9nothrow_t"};
  return allocate_by_next(next, size, alignment, tag);
}

void operator delete[](void* block) noexcept {
  static PPROFKIT_NEXT Next<void(void*)> next{"_ZdaPv"};
  release(next, block);
}

void operator delete[](void* block, size_t size) noexcept {
  static PPROFKIT_NEXT Next<void(void*, size_t)> next{"_ZdaPvm"};
  release(next, block, size);
}

void operator delete[](void* block, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void(void*, const nothrow_t&)> next{"_ZdaPvRKSt9nothrow_t"};
  release(next, block, tag);
}

void operator delete[](void* block, align_val_t alignment) noexcept {
  static PPROFKIT_NEXT Next<void(void*, align_val_t)> next{"_ZdaPvSt11align_val_t"};
  release_by_next(next, block, alignment);
}

void operator delete[](void* block, size_t size, align_val_t alignment) noexcept {
  static PPROFKIT_NEXT Next<void(void*, size_t, align_val_t)> next{"_ZdaPvmSt11align_val_t"};
  release_by_next(next, block, size, alignment);
}

void operator delete[](void* block, align_val_t alignment, const nothrow_t& tag) noexcept {
  static PPROFKIT_NEXT Next<void(void*, align_val_t, const nothrow_t&)> next{
      "_ZdaPvSt11align_val_tRKSt9nothrow_t"};
  release_by_next(next, block, alignment, tag);
}
