#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstdarg>

#include "core/kernel_signals.hpp"
#include "core/next.hpp"
#include "core/session.hpp"
#include "heap/mappings.hpp"

namespace pprofkit::runtime {
namespace {

PPROFKIT_NEXT Next<void*(void*, std::size_t, int, int, int, off_t)> next_mmap{"mmap"};
PPROFKIT_NEXT Next<int(void*, std::size_t)> next_munmap{"munmap"};
PPROFKIT_NEXT Next<void*(void*, std::size_t, std::size_t, int, ...)> next_mremap{"mremap"};
PPROFKIT_NEXT Next<int(void*, std::size_t, int)> next_madvise{"madvise"};
PPROFKIT_NEXT Next<void*(std::intptr_t)> next_sbrk{"sbrk"};
PPROFKIT_NEXT Next<int(void*)> next_brk{"brk"};

// Nothing else of ours may run before a sanitizer has started.
bool is_recording() {
  return current_arena() != nullptr;
}

AddressRange pages_at(const void* start, std::size_t size) {
  const std::size_t page_size = getpagesize();
  return {reinterpret_cast<std::uintptr_t>(start), (size + page_size - 1) / page_size * page_size};
}

template <class Map>
void* watch_map(std::size_t size, Map map) {
  void* start = map();
  if (start != MAP_FAILED && is_recording()) {
    note_mapping(pages_at(start, size));
  }
  return start;
}

template <class Unmap>
int watch_unmap(const void* start, std::size_t size, Unmap unmap) {
  const std::uint64_t ticks = is_recording() ? prepare_unmapping(size) : 0;
  const int result = unmap();
  if (result == 0 && ticks != 0) {
    note_unmapping(pages_at(start, size), ticks);
  }
  return result;
}

// Like a block from realloc, the whole region goes to the stack that resized it.
template <class Remap>
void* watch_remap(const void* start, std::size_t size, std::size_t new_size, int flags, Remap remap) {
  const std::uint64_t ticks = is_recording() ? prepare_unmapping(size - std::min(size, new_size)) : 0;
  void* moved = remap();
  if (moved != MAP_FAILED && ticks != 0) {
    note_unmapping(pages_at(start, (flags & MREMAP_DONTUNMAP) != 0 ? 0 : size), ticks);
    note_mapping(pages_at(moved, new_size));
  }
  return moved;
}

template <class Move>
bool watch_break(std::intptr_t growth, Move move) {
  const std::uint64_t ticks = is_recording() && growth < 0 ? prepare_unmapping(-growth) : 0;
  if (!move()) {
    return false;
  }
  if (growth != 0 && is_recording()) {
    const auto end = reinterpret_cast<std::uintptr_t>(next_sbrk.call(0));
    growth > 0 ? note_mapping({end - growth, static_cast<std::size_t>(growth)})
               : note_unmapping({end, static_cast<std::size_t>(-growth)}, ticks);
  }
  return true;
}

}  // namespace

long map_by_syscall(long call, long address, long size, long third, long fourth, long fifth, long sixth) {
  const auto make_call = [&] { return next_syscall.get()(call, address, size, third, fourth, fifth, sixth); };
  const auto map = [&] { return reinterpret_cast<void*>(make_call()); };
  const auto* start = reinterpret_cast<const void*>(address);
  if (call == SYS_munmap) {
    return watch_unmap(start, size, [&] { return static_cast<int>(make_call()); });
  }
  const auto flags = static_cast<int>(fourth);
  return reinterpret_cast<long>(call == SYS_mmap ? watch_map(size, map)
                                                 : watch_remap(start, size, third, flags, map));
}

PPROFKIT_EXPORT void* mmap(void* hint, std::size_t size, int access, int flags, int file,
                           off_t offset) noexcept {
  return watch_map(size, [&] { return next_mmap.get()(hint, size, access, flags, file, offset); });
}

PPROFKIT_EXPORT void* mmap64(void* hint, std::size_t size, int access, int flags, int file,
                             off_t offset) noexcept __attribute__((alias("mmap")));

PPROFKIT_EXPORT int munmap(void* start, std::size_t size) noexcept {
  return watch_unmap(start, size, [&] { return next_munmap.get()(start, size); });
}

PPROFKIT_EXPORT void* mremap(void* start, std::size_t size, std::size_t new_size, int flags, ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  void* target = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  return watch_remap(start, size, new_size, flags,
                     [&] { return next_mremap.get()(start, size, new_size, flags, target); });
}

PPROFKIT_EXPORT int madvise(void* start, std::size_t size, int advice) noexcept {
  if ((advice == MADV_DONTNEED || advice == MADV_REMOVE) && is_recording()) {
    prepare_unmapping(size);
  }
  return next_madvise.call(start, size, advice);
}

PPROFKIT_EXPORT void* sbrk(std::intptr_t growth) noexcept {
  void* earlier = nullptr;
  watch_break(growth, [&] { return (earlier = next_sbrk.get()(growth)) != MAP_FAILED; });
  return earlier;
}

PPROFKIT_EXPORT int brk(void* end) noexcept {
  const std::intptr_t growth =
      is_recording() && end != nullptr ? static_cast<char*>(end) - static_cast<char*>(next_sbrk.call(0)) : 0;
  return watch_break(growth, [&] { return next_brk.get()(end) == 0; }) ? 0 : -1;
}

}  // namespace pprofkit::runtime
