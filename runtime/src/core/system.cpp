#include "core/system.hpp"

#include <gnu/libc-version.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <ctime>

namespace pprofkit::runtime {

std::atomic<bool> new_mappings_are_locked;

void* map_memory(std::size_t size, int file) {
  const KeepErrno keep_errno;
  // Only a single page is ever locked: a mapping keeps its state as it grows.
  const std::size_t first_size = new_mappings_are_locked.load(relaxed) ? getpagesize() : size;
  void* memory = mmap(nullptr, first_size, PROT_READ | PROT_WRITE,
                      file >= 0 ? MAP_SHARED | MAP_NORESERVE : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
  if (memory != MAP_FAILED && first_size != size) {
    void* const page = memory;
    syscall(SYS_munlock, page, first_size);
    memory = mremap(page, first_size, size, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED) {
      munmap(page, first_size);
    }
  }
  return memory == MAP_FAILED ? nullptr : memory;
}

void* find_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  // On x86-64, glibc 2.35 answers RTLD_NEXT with the oldest version, which for these has another layout.
  const bool may_be_old =
      std::strncmp(name, "pthread_cond_", 13) == 0 && std::strcmp(gnu_get_libc_version(), "2.35") == 0;
  if (may_be_old && symbol == dlvsym(library, name, "GLIBC_2.2.5")) {
    symbol = dlvsym(library, name, "GLIBC_2.3.2");
  }
  if (symbol == nullptr || may_be_old) {
    // A lookup that succeeds clears the error. dlerror() would crash if the program's malloc calls dlsym.
    [[maybe_unused]] const void* present = dlsym(RTLD_DEFAULT, "dlsym");
  }
  return symbol;
}

const void* module_of(const void* address) {
  dl_find_object object;
  return _dl_find_object(const_cast<void*>(address), &object) == 0 ? object.dlfo_map_start : nullptr;
}

void pause_briefly(long ns) {
  const timespec delay{0, ns};
  syscall(SYS_nanosleep, &delay, nullptr);
}

bool join_text(char* buffer, std::size_t capacity, std::initializer_list<const char*> parts) {
  std::size_t size = 0;
  bool whole = true;
  for (const char* part : parts) {
    const std::size_t fitting = strnlen(part, capacity - 1 - size);
    std::memcpy(buffer + size, part, fitting);
    size += fitting;
    whole = whole && part[fitting] == '\0';
  }
  buffer[size] = '\0';
  return whole;
}

void complain(std::initializer_list<const char*> parts) {
  const KeepErrno keep_errno;
  // A pipe with no reader would raise SIGPIPE, and a full one would block.
  pollfd output{STDERR_FILENO, POLLOUT, 0};
  const timespec no_wait{};
  if (syscall(SYS_ppoll, &output, 1, &no_wait, nullptr, 0) != 1 || output.revents != POLLOUT) {
    return;
  }
  char line[768] = "pprofkit: ";
  const std::size_t prefix = std::strlen(line);
  join_text(line + prefix, sizeof line - prefix, parts);
  const std::size_t size = std::strlen(line);
  line[size] = '\n';
  syscall(SYS_write, STDERR_FILENO, line, size + 1);
}

}  // namespace pprofkit::runtime
