// How the runtime hears of the files that a program loads.

#include <cstring>

#include "core/benchmark_report.hpp"
#include "core/held_files.hpp"
#include "core/next.hpp"
#include "heap/plugin_hooks.hpp"
#include "heap/plugins.hpp"

namespace pprofkit::runtime {
namespace {

PPROFKIT_NEXT Next<void*(Lmid_t, const char*, int)> next_dlmopen{"dlmopen"};
PPROFKIT_NEXT Next<void(void*)> next_cxa_finalize{"__cxa_finalize"};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

// The first thing that the _init of any program or library does is to call this, if it is defined. That shows
// each load without wrapping dlopen, whose search depends on who calls it. A program built with -pg has its
// own.
PPROFKIT_EXPORT void __gmon_start__() {
  name_benchmark_report();
  announce_new_file(__builtin_return_address(0));
  follow_new_file(__builtin_return_address(0));
}

// It is here only so that heap/plugins.cpp can see which files are bound to it.
PPROFKIT_EXPORT void __cxa_finalize(void* file) {
  next_cxa_finalize.call(file);
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

// No __gmon_start__ of ours is in another namespace.
PPROFKIT_EXPORT void* dlmopen(Lmid_t space, const char* path, int flags) noexcept {
  const bool loads_apart = space != LM_ID_BASE && path != nullptr && (flags & RTLD_NOLOAD) == 0;
  if (loads_apart && std::strchr(path, '/') != nullptr && std::strchr(path, '$') == nullptr) {
    void* handle = next_dlmopen.get()(space, path, flags);
    follow_namespace(handle);
    return handle;
  }
  if (loads_apart) {
    note_unseen_plugin(path);
  }
  // A jump, since the search for such a name depends on who calls.
  return next_dlmopen.call(space, path, flags);
}

}  // namespace pprofkit::runtime
