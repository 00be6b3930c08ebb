#include "core/perf_page.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "core/system.hpp"

namespace pprofkit::runtime {

const volatile perf_event_mmap_page* open_perf_page(std::uint32_t type, std::uint64_t config) {
  const KeepErrno keep_errno;
  const char* allowed = secure_getenv("PPROFKIT_PERF");
  // A seccomp filter may answer perf_event_open by killing the program.
  if ((allowed != nullptr && std::strcmp(allowed, "0") == 0) || prctl(PR_GET_SECCOMP) != 0) {
    return nullptr;
  }
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = config;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  const auto event =
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (event < 0) {
    return nullptr;
  }
  // A sanitizer that saw only part of the descriptor's life would report a race.
  void* page =
      reinterpret_cast<void*>(syscall(SYS_mmap, nullptr, getpagesize(), PROT_READ, MAP_SHARED, event, 0L));
  syscall(SYS_close, event);
  return page == MAP_FAILED ? nullptr : static_cast<perf_event_mmap_page*>(page);
}

void close_perf_page(const volatile perf_event_mmap_page* page) {
  if (page != nullptr) {
    munmap(const_cast<perf_event_mmap_page*>(page), getpagesize());
  }
}

}  // namespace pprofkit::runtime
