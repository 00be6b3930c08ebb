#pragma once

#include <cstdint>

#include "heap/allocator.hpp"

// Counted calls of allocation functions that our own malloc does not stand before. Each takes at most three
// integers or pointers, so one type serves for all: a function ignores the arguments that it does not have.
namespace pprofkit::runtime {

using Word = std::uintptr_t;
using AnyAllocator = void*(Word, Word, Word);

// For a block whose contents are undefined, or zero.
inline void* call_allocate(Word first, Word second, Word third, AnyAllocator* function, std::size_t size) {
  const std::uint64_t before = local.allocated_bytes.load(relaxed);
  void* block = function(first, second, third);
  // Otherwise it has come back through another hook.
  if (block != nullptr && local.allocated_bytes.load(relaxed) == before && !count_allocation_quickly(size)) {
    note_fresh_allocation(block, size);
  }
  return block;
}

inline void* call_reallocate(Word block, Word second, Word third, AnyAllocator* function, std::size_t size) {
  return reallocate_counted(reinterpret_cast<void*>(block), size,
                            [&] { return function(block, second, third); });
}

// As posix_memalign, whose result is an int.
inline void* call_allocate_into(Word place, Word alignment, Word size, AnyAllocator* function) {
  void* result = nullptr;
  allocate_counted(size, [&] {
    result = function(place, alignment, size);
    return static_cast<int>(reinterpret_cast<Word>(result)) == 0 ? *reinterpret_cast<void**>(place) : nullptr;
  });
  return result;
}

inline void* call_release(Word block, Word second, Word third, AnyAllocator* function) {
  note_release(reinterpret_cast<void*>(block));
  return function(block, second, third);
}

}  // namespace pprofkit::runtime
