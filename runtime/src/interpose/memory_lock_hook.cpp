// mlockall would make all of the runtime's sparse memory resident, or fail because that is over the program's
// limit. So the program's own mappings are locked one by one.

#include <fcntl.h>
#include <sys/mman.h>

#include "core/arena_mapping.hpp"
#include "core/loaded_files.hpp"
#include "core/thread.hpp"

namespace pprofkit::runtime {
namespace {

int lock_all(int flags) {
  return static_cast<int>(syscall(SYS_mlockall, flags));
}

// Returns false if /proc is not there.
template <class Visit>
bool for_each_mapping(Visit visit) {
  const long maps = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (maps < 0) {
    return false;
  }
  // A line starts with "start-end ", in hexadecimal.
  std::uintptr_t bounds[2] = {};
  std::size_t field = 0;
  char text[512];
  for (long size = 0; (size = syscall(SYS_read, maps, text, sizeof text)) > 0;) {
    for (const char letter : std::span(text, size)) {
      if (letter == '\n') {
        visit(AddressRange{bounds[0], bounds[1] - bounds[0]});
        bounds[0] = bounds[1] = field = 0;
      } else if (letter == '-' || letter == ' ') {
        ++field;
      } else if (field < 2) {
        bounds[field] = bounds[field] * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
      }
    }
  }
  syscall(SYS_close, maps);
  return true;
}

// The runtime's memory that ends first above an address; or none.
AddressRange next_own_mapping(std::uintptr_t address) {
  FileFinder files;
  const LoadedFile* file = files.find(reinterpret_cast<std::uintptr_t>(&lock_all));
  const bool is_library = file != nullptr && !file->is_executable;
  const std::size_t page_size = getpagesize();
  AddressRange next = next_thread_mapping(address);
  for (AddressRange own :
       {arena_mapping(), is_library ? AddressRange{file->start, file->size} : AddressRange{}}) {
    own.size = (own.size + page_size - 1) / page_size * page_size;
    next = own.size != 0 && own.end() > address && (next.size == 0 || own.start < next.start) ? own : next;
  }
  return next;
}

// The kernel joins neighbours into one mapping, whosever they are.
template <class Visit>
bool for_each_range_of_program(Visit visit) {
  return for_each_mapping([&](AddressRange mapping) {
    for (std::uintptr_t at = mapping.start; at < mapping.end();) {
      const AddressRange own = next_own_mapping(at);
      const std::uintptr_t end = own.size != 0 ? std::min(own.start, mapping.end()) : mapping.end();
      if (end > at) {
        visit(AddressRange{at, end - at});
      }
      at = end == mapping.end() ? end : own.end();
    }
  });
}

bool may_lock(std::size_t size) {
  const rlim_t limit = shared::own_limit(RLIMIT_MEMLOCK);
  if (size <= limit) {
    return true;
  }
  // Only a privileged process can have this.
  void* beyond_limit = mmap(nullptr, limit + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  return beyond_limit != MAP_FAILED && munmap(beyond_limit, limit + 1) == 0;
}

// Returns false if the kernel is to answer.
bool lock_program(int flags) {
  const KeepErrno keep_errno;
  const Busy busy;
  if (busy.nested() || (flags & MCL_CURRENT) == 0 ||
      (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) != 0) {
    return false;
  }
  const Lock registry(registry_mutex);
  std::size_t size = 0;
  if (!for_each_range_of_program([&](AddressRange range) { size += range.size; }) || !may_lock(size)) {
    return false;
  }
  if ((flags & MCL_FUTURE) != 0) {
    lock_all(flags & ~MCL_CURRENT);
  } else if (new_mappings_are_locked) {
    syscall(SYS_munlockall);
  }
  // As in mlockall, what cannot be made resident is no failure.
  return for_each_range_of_program([&](AddressRange range) {
    syscall(SYS_mlock2, range.start, range.size, (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
  });
}

}  // namespace

PPROFKIT_EXPORT int mlockall(int flags) noexcept {
  if (!lock_program(flags) && lock_all(flags) != 0) {
    return -1;
  }
  new_mappings_are_locked = (flags & MCL_FUTURE) != 0;
  return 0;
}

}  // namespace pprofkit::runtime
