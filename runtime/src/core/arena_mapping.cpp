#include "core/arena_mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

namespace pprofkit::runtime {
namespace {

constexpr const char* too_little_address_space =
    "the recording would take too much of its address space. Raise its limit (ulimit -v).";

// Only the process's one recording changes these.
std::atomic<shared::Arena*> arena_start;
std::atomic<std::size_t> mapped_size;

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
  const rlim_t limit = shared::own_limit(RLIMIT_AS);
  const std::size_t size = shared::arena_size(shared::pool_size_under(limit));
  auto* arena = static_cast<shared::Arena*>(map_memory(size, file));
  syscall(SYS_close, file);
  if (arena == nullptr) {
    complain_unrecorded(too_little_address_space);
    return nullptr;
  }
  arena_start = arena;
  mapped_size = size;
  const bool is_ours = arena->magic == shared::arena_magic && arena->version == shared::arena_version;
  if (!is_ours) {
    complain_unrecorded(
        "its libpprofkit.so and the recorder are from different releases. Use both from one.");
  }
  if (!is_ours || !fit_arena(*arena, limit)) {
    unmap_arena();
    return nullptr;
  }
  madvise(arena, mapped_size, MADV_DONTDUMP);
  return arena;
}

bool fit_arena(shared::Arena& arena, rlim_t limit) {
  constexpr std::size_t largest_part = 8;
  const std::size_t wanted = shared::pool_size_under(limit);
  if (shared::arena_size(wanted) <= limit / largest_part) {
    arena.shrink_pool(wanted);
  }
  const std::size_t size = shared::arena_size(arena.pool_size());
  if (size > limit / largest_part || size > mapped_size) {
    arena.count(shared::Drop::processes);
    complain_unrecorded(too_little_address_space);
    return false;
  }
  if (size < mapped_size) {
    mremap(&arena, mapped_size.exchange(size), size, 0);
  }
  return true;
}

void unmap_arena() {
  munmap(arena_start, mapped_size.exchange(0));
}

AddressRange arena_mapping() {
  return {reinterpret_cast<std::uintptr_t>(arena_start.load()), mapped_size};
}

}  // namespace pprofkit::runtime
