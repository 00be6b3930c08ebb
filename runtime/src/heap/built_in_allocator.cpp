// What the wrappers around an executable's own allocator jump to. instrumenter/launch/built_in_allocator.cpp
// makes them. The counting is done here, since the recorder leaves the runtime's frames out of stacks.

#include "heap/built_in_allocator.hpp"

#include "core/modules.hpp"
#include "heap/counted_calls.hpp"

namespace pprofkit::runtime {

bool allocator_is_built_in() {
  return executable_imports("pprofkit_wrapped_allocate");
}

PPROFKIT_EXPORT void* pprofkit_wrapped_allocate(Word first, Word second, Word third, AnyAllocator* function,
                                                std::size_t size) {
  return call_allocate(first, second, third, function, size);
}

PPROFKIT_EXPORT void* pprofkit_wrapped_copy(Word first, Word second, Word third, AnyAllocator* function,
                                            std::size_t size) {
  return allocate_counted(size, [&] { return function(first, second, third); });
}

PPROFKIT_EXPORT void* pprofkit_wrapped_reallocate(Word block, Word second, Word third, AnyAllocator* function,
                                                  std::size_t size) {
  return call_reallocate(block, second, third, function, size);
}

PPROFKIT_EXPORT void* pprofkit_wrapped_allocate_into(Word place, Word alignment, Word size,
                                                     AnyAllocator* function) {
  return call_allocate_into(place, alignment, size, function);
}

PPROFKIT_EXPORT void* pprofkit_wrapped_release(Word block, Word second, Word third, AnyAllocator* function) {
  return call_release(block, second, third, function);
}

}  // namespace pprofkit::runtime
