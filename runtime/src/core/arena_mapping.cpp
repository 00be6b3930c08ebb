#include "core/arena_mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "core/system.hpp"

namespace pprofkit::runtime {
namespace {

void complain_unrecorded(const char* cause) {
  complain({program_invocation_short_name, " (pid ", Digits(getpid()).data(), ") is not recorded: ", cause});
}

// Returns the descriptor, or -1.
int open_arena(const char* address) {
  char* rest = nullptr;
  const Digits pid(std::strtoul(address, &rest, 10));
  if (*rest != ':') {
    return -1;
  }
  const Digits descriptor(std::strtoul(rest + 1, &rest, 10));
  if (*rest != ':') {
    return -1;
  }
  char path[96];
  join_text(path, sizeof path, {"/proc/", pid.data(), "/fd/", descriptor.data()});

  // The pid may belong to another program by now, whose files must not be opened.
  char target[128] = {};
  char expected[128];
  join_text(expected, sizeof expected, {"/memfd:", rest + 1, " (deleted)"});
  if (readlink(path, target, sizeof target - 1) < 0 && errno == EACCES) {
    complain_unrecorded(
        "it runs as another user than the recorder. To record it, run pprofkit as that user.");
  }
  if (std::strcmp(target, expected) != 0) {
    return -1;
  }
  const auto file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC));
  if (file < 0) {
    complain_unrecorded(strerrordesc_np(errno));
  }
  return file;
}

}  // namespace

shared::Arena* map_arena(const char* address) {
  const int file = open_arena(address);
  if (file < 0) {
    return nullptr;
  }
  void* memory =
      mmap(nullptr, sizeof(shared::Arena), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
  syscall(SYS_close, file);
  if (memory == MAP_FAILED) {
    complain_unrecorded("it has no 270 MB of address space to spare. Raise its limit (ulimit -v).");
    return nullptr;
  }
  auto* arena = static_cast<shared::Arena*>(memory);
  if (arena->magic != shared::arena_magic || arena->version != shared::arena_version) {
    complain_unrecorded(
        "its libpprofkit.so and the recorder are from different releases. Use both from one.");
    munmap(memory, sizeof *arena);
    return nullptr;
  }
  madvise(memory, sizeof *arena, MADV_DONTDUMP);
  return arena;
}

}  // namespace pprofkit::runtime
