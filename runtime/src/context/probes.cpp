// The entry points of the code that the instrumenter inserts.

#include <pprofkit/pprofkit.h>
#include <pprofkit/probe.h>

#include <utility>

#include "context/labels.hpp"
#include "context/tasks.hpp"
#include "context/timeline.hpp"

namespace pprofkit::runtime {
namespace {

// The meaning of pprofkit_probe::state. The verdict is a session's serial times two, plus one if that
// session enables the probe; it is stored last.
enum ProbeState : std::uint8_t { probe_site, probe_name, probe_key, probe_verdict };

// What a pprofkit_guard holds.
struct Guard {
  Thread* thread;  // The one that entered. The inserted code tests it for null.
  int kind;
  OpenLabel label;  // Its flow is set for every kind.
  union {
    OpenSlice slice;
    std::uint64_t task_serial;
  };
};

static_assert(PPROFKIT_PROBE_ALLOCATOR == static_cast<int>(shared::SiteKind::allocator) &&
              PPROFKIT_PROBE_DEALLOCATOR == static_cast<int>(shared::SiteKind::deallocator));

unsigned load(const pprofkit_probe& probe, ProbeState part) {
  return __atomic_load_n(&probe.state[part], __ATOMIC_ACQUIRE);
}

void store(pprofkit_probe& probe, ProbeState part, unsigned value) {
  __atomic_store_n(&probe.state[part], value, __ATOMIC_RELEASE);
}

std::atomic<bool> wrapper_began_main;

// An empty name, on either side, stands for every workload.
bool names_this_run(const char* item, std::size_t size, const shared::Settings& settings) {
  constexpr char suffix[] = "/trace";
  constexpr std::size_t suffix_size = sizeof suffix - 1;
  if (size >= suffix_size && std::memcmp(item + size - suffix_size, suffix, suffix_size) == 0) {
    if (!settings.trace) {
      return false;
    }
    size -= suffix_size;
  }
  const std::size_t wanted = std::strlen(settings.workload);
  return size == 0 || wanted == 0 || (size == wanted && std::memcmp(item, settings.workload, size) == 0);
}

bool lists_this_run(const char* list, const shared::Settings& settings) {
  for (const char* item = list;; ++item) {
    const char* end = strchrnul(item, ';');
    if (names_this_run(item, static_cast<std::size_t>(end - item), settings)) {
      return true;
    }
    if (*end == '\0') {
      return false;
    }
    item = end;
  }
}

__attribute__((noinline)) bool decide(pprofkit_probe& probe) {
  if (local.busy.load(relaxed)) {
    return false;
  }
  const int kind = probe.kind == PPROFKIT_PROBE_MAIN ? PPROFKIT_PROBE_SCOPE : probe.kind;
  const shared::Site site{static_cast<shared::SiteKind>(kind), intern(Text::of(probe.name), probe_names),
                          *probe.key != '\0' ? intern(Text::of(probe.key), key_names) : 0,
                          intern(Text::of(probe.file), probe_names), probe.line};
  store(probe, probe_name, site.name);
  store(probe, probe_key, site.key);
  store(probe, probe_site, intern_site(site));
  const Busy busy;
  const shared::Arena* arena = current_arena();
  if (arena == nullptr) {
    return false;
  }
  const bool is_of_pool = probe.kind == PPROFKIT_PROBE_ALLOCATOR || probe.kind == PPROFKIT_PROBE_DEALLOCATOR;
  const bool enabled =
      lists_this_run(probe.workloads, arena->settings) && (!is_of_pool || arena->settings.heap);
  store(probe, probe_verdict, current_serial() * 2 + (enabled ? 1 : 0));
  return enabled;
}

// The calling thread, or null if this run does not use the probe.
inline Thread* thread_for(pprofkit_probe& probe) {
  Thread* thread = current_arena() != nullptr ? this_thread() : nullptr;
  if (thread == nullptr) {
    return nullptr;
  }
  const unsigned verdict = load(probe, probe_verdict);
  const bool enabled = verdict / 2 == current_serial() ? verdict % 2 == 1 : decide(probe);
  return enabled ? thread : nullptr;
}

void count_probe_hit(Thread& thread, const pprofkit_probe& probe) {
  const Busy busy;
  count_hit(current_arena(), thread, load(probe, probe_site));
}

// It ends as a scope does, which then puts back the label that it found.
void enter_main(Guard& guard, Thread& thread, const pprofkit_probe& probe) {
  guard.kind = PPROFKIT_PROBE_SCOPE;
  guard.label.earlier = thread.labels.items[scope_position].value;
  guard.slice.site = 0;
  // The wrapper cannot see the probe of a main in a shared library.
  if (!wrapper_began_main.load(relaxed)) {
    begin_slice(guard.slice, thread, load(probe, probe_site));
  }
}

void enter_label(pprofkit_guard* handle, pprofkit_probe& probe, Text value) {
  auto& guard = inside<Guard>(handle);
  guard.thread = thread_for(probe);
  if (guard.thread != nullptr) {
    begin_label(guard.label, *guard.thread, load(probe, probe_key), value);
    guard.kind = PPROFKIT_PROBE_LABEL;
    count_probe_hit(*guard.thread, probe);
  }
}

}  // namespace

PPROFKIT_EXPORT __attribute__((nothrow)) int pprofkit_probe_enabled(pprofkit_probe* probe) {
  return thread_for(*probe) != nullptr ? 1 : 0;
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_probe_enter(pprofkit_guard* handle,
                                                                   pprofkit_probe* probe) {
  auto& guard = inside<Guard>(handle);
  Thread* thread = thread_for(*probe);
  guard.thread = thread;
  if (thread == nullptr) {
    return;
  }
  guard.kind = probe->kind;
  guard.label.flow = context_of(*thread).flow;
  if (probe->kind == PPROFKIT_PROBE_SCOPE) [[likely]] {
    guard.label.earlier = std::exchange(thread->labels.items[scope_position].value, load(*probe, probe_name));
    begin_slice(guard.slice, *thread, load(*probe, probe_site));
    return;
  }
  if (probe->kind == PPROFKIT_PROBE_MAIN) {
    enter_main(guard, *thread, *probe);
    return;
  }
  if (probe->kind == PPROFKIT_PROBE_TASK) {
    guard.task_serial = begin_task(*thread, load(*probe, probe_name));
  } else if (probe->kind == PPROFKIT_PROBE_DURING) {
    set_open_during(*thread, context_of(*thread).open_during + 1);
  } else if (probe->kind == PPROFKIT_PROBE_ALLOCATOR && context_of(*thread).open_allocators == 0) {
    context_of(*thread).open_allocators = 1;
  } else {
    guard.thread = nullptr;
  }
  count_probe_hit(*thread, *probe);
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_main_slice() {
  static constinit pprofkit_probe probe{"main", "", "", "/trace", 0, PPROFKIT_PROBE_MAIN, {}};
  pprofkit_guard guard;
  pprofkit_probe_enter(&guard, &probe);
  wrapper_began_main.store(true, relaxed);
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_probe_enter_text(pprofkit_guard* guard,
                                                                        pprofkit_probe* probe,
                                                                        const char* text, long size) {
  const bool sized = size == 0 || (size > 0 && text != nullptr);
  enter_label(guard, *probe, sized ? Text{text, static_cast<std::size_t>(size)} : Text::of(text));
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_probe_enter_signed(pprofkit_guard* guard,
                                                                          pprofkit_probe* probe, long value) {
  enter_label(guard, *probe, Text::of(Digits(value)));
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_probe_enter_unsigned(pprofkit_guard* guard,
                                                                            pprofkit_probe* probe,
                                                                            unsigned long value) {
  enter_label(guard, *probe, Text::of(Digits(value)));
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_probe_leave(pprofkit_guard* handle) {
  const auto& guard = inside<Guard>(handle);
  Thread* thread = guard.thread != nullptr ? thread_running(guard.label.flow) : nullptr;
  if (thread == nullptr) {
    return;
  }
  if (guard.kind == PPROFKIT_PROBE_SCOPE) [[likely]] {
    end_slice(guard.slice, *thread);
    thread->labels.items[scope_position].value = guard.label.earlier;
  } else if (guard.kind == PPROFKIT_PROBE_LABEL) {
    end_label(guard.label);
  } else if (guard.kind == PPROFKIT_PROBE_TASK) {
    end_task_frame(*thread, guard.task_serial);
  } else if (context_of(*thread).open_during > 0) {
    set_open_during(*thread, context_of(*thread).open_during - 1);
  }
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_probe_allocated(pprofkit_guard* handle,
                                                                       const char* pool, const void* block,
                                                                       unsigned long size) {
  if (Thread* thread = thread_running(inside<Guard>(handle).label.flow)) {
    context_of(*thread).open_allocators = 0;
  }
  pprofkit_allocated(pool, block, size);
}

PPROFKIT_EXPORT __attribute__((nothrow)) void pprofkit_probe_freed(pprofkit_probe* probe, const char* pool,
                                                                   const void* block) {
  if (Thread* thread = thread_for(*probe)) {
    count_probe_hit(*thread, *probe);
  }
  pprofkit_freed(pool, block);
}

}  // namespace pprofkit::runtime
