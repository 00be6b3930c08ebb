#include "heap/plugins.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "core/dynamic_section.hpp"
#include "core/loaded_files.hpp"
#include "core/modules.hpp"
#include "core/session.hpp"
#include "heap/allocator.hpp"
#include "heap/looks.hpp"
#include "heap/plugin_hooks.hpp"

namespace pprofkit::runtime {
namespace {

using Slot = DynamicSection::Slot;

// Every file after this one in the program's namespace came by dlopen.
const link_map* last_at_start;
const link_map* global_allocator;
const void* global_finalizer;
pid_t first_pid;

const link_map& executable_file() {
  return *_r_debug.r_map;
}

void mark_start() {
  if (last_at_start == nullptr) {
    const link_map* file = &executable_file();
    while (file->l_next != nullptr) {
      file = file->l_next;
    }
    last_at_start = file;
  }
}

bool is_plugin(const link_map& file) {
  const link_map* earlier = &file;
  while (earlier->l_prev != nullptr) {
    earlier = earlier->l_prev;
    if (earlier == last_at_start) {
      return true;
    }
  }
  return earlier != &executable_file();
}

bool is_apart(const link_map& file) {
  return &first_in_namespace(file) != &executable_file();
}

bool is_c_library(const link_map& file) {
  return std::strcmp(file_name_of(file), "libc.so.6") == 0;
}

// What goes to these files is counted there.
bool is_counted(const link_map* file) {
  return file == global_allocator || file == &executable_file() ||
         file == file_at(static_cast<const void*>(&last_at_start));
}

bool heap_is_recorded() {
  const Busy busy;
  const shared::Arena* arena = busy.nested() ? nullptr : current_arena();
  return arena != nullptr && arena->settings.heap && heap_is_seen();
}

// The loader does not tell which files have RTLD_DEEPBIND. But it binds __cxa_finalize at once in each, and
// ours is the one that all others get.
bool binds_deeply(const link_map& file) {
  bool is_deep = is_apart(file);
  DynamicSection(file).for_each_slot([&](const Slot& slot) {
    is_deep = is_deep || (!slot.may_be_lazy && std::strcmp(slot.name, "__cxa_finalize") == 0 &&
                          slot.value() != nullptr && slot.value() != global_finalizer);
  });
  return is_deep;
}

bool may_be_searched_by_plugin(const link_map& library) {
  bool is_needed = is_plugin(library);
  for (const link_map* file = executable_file().l_next; file != nullptr && !is_needed; file = file->l_next) {
    is_needed = DynamicSection(*file).needs(library);
  }
  return is_needed;
}

bool may_define(const link_map& file, const char* name) {
  const DynamicSection section(file);
  return section.is_searchable() ? section.find(name) != nullptr
                                 : file.l_ld != nullptr && module_imports(file.l_ld, name);
}

struct Destination {
  void* function = nullptr;  // Null if it needs no hook.
  bool is_known = true;
};

// An operator of a library that has no malloc calls one, and is counted there.
bool serves_directly(const link_map& library, const char* name) {
  return name[0] != '_' || may_define(library, "malloc");
}

// What the loader will choose for a lazy slot of a file that binds deeply: the C library's function, unless
// another library has one too. Asking dlsym would need the handle that dlopen has not yet returned.
Destination foresee(const link_map& file, const char* name) {
  Destination destination;
  for (const link_map* other = &first_in_namespace(file); other != nullptr; other = other->l_next) {
    if (is_c_library(*other)) {
      destination.function = DynamicSection(*other).find(name);
    } else if (other != &executable_file() && other != file_at(static_cast<const void*>(&last_at_start)) &&
               may_define(*other, name) && serves_directly(*other, name) &&
               may_be_searched_by_plugin(*other)) {
      return {.is_known = false};
    }
  }
  return destination;
}

Destination destination_of(const link_map& file, const Slot& slot, bool is_deep) {
  void* function = slot.value();
  const link_map* library = file_at(function);
  if (library == nullptr || is_counted(library)) {
    return {};
  }
  if (DynamicSection(*library).find(slot.name) == function) {
    return {serves_directly(*library, slot.name) ? function : nullptr};
  }
  if (library == &file && slot.may_be_lazy) {
    return is_deep ? foresee(file, slot.name) : Destination{};
  }
  // Otherwise it is a variable, to which the program has given another function.
  return {.is_known = DynamicSection(*library).is_searchable() || !may_define(*library, "malloc")};
}

// Under process_mutex.
bool write_slot(void** place, void* function) {
  const auto address = reinterpret_cast<std::uintptr_t>(place);
  FileFinder files;
  const LoadedFile* file = files.find(address);
  if (file == nullptr || address % sizeof function != 0) {
    return false;
  }
  const std::uintptr_t page_size = getpagesize();
  bool is_writable = false;
  bool is_protected = false;
  for (const ElfW(Phdr) & segment : file->segments) {
    const AddressRange range{file->bias + segment.p_vaddr, segment.p_memsz};
    is_writable |= segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_W) && range.contains(address);
    // The loader rounds both ends down.
    is_protected |= segment.p_type == PT_GNU_RELRO && address / page_size >= range.start / page_size &&
                    address / page_size < range.end() / page_size;
  }
  void* page = reinterpret_cast<void*>(address - address % page_size);
  if (!is_writable || (is_protected && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)) {
    return false;
  }
  __atomic_store_n(place, function, __ATOMIC_RELEASE);
  if (is_protected) {
    mprotect(page, page_size, PROT_READ);
  }
  return true;
}

bool install_hook(const link_map& file, const Slot& slot, Shape shape, void* function) {
  const Busy busy;
  const Lock lock(process_mutex);
  void* hook = hook_for(shape, function, is_apart(file));
  return hook != nullptr && write_slot(slot.place, hook);
}

enum class Pass : std::uint8_t { install, inspect };

struct Findings {
  bool is_unseen = false;
  bool got_hooks = false;
};

Findings examine(const link_map& file, Pass pass) {
  Findings findings;
  // Another thread may still be relocating it. The loader's own stand-in in a namespace is passed over too.
  if (file_at(file.l_ld) != &file) {
    return findings;
  }
  const bool is_deep = binds_deeply(file);
  // Its calls of its own allocator need not go through slots.
  findings.is_unseen = is_deep && !is_c_library(file) && DynamicSection(file).find("malloc") != nullptr;
  DynamicSection(file).for_each_slot([&](const Slot& slot) {
    const std::optional<Shape> shape = shape_of(slot.name);
    // In the program's namespace, __gmon_start__ tells of each dlopen.
    if (!shape || (shape == Shape::load && !is_apart(file))) {
      return;
    }
    const Destination destination = destination_of(file, slot, is_deep);
    const bool needs_hook = destination.function != nullptr;
    const bool got_hook =
        needs_hook && pass == Pass::install && install_hook(file, slot, *shape, destination.function);
    findings.got_hooks |= got_hook;
    findings.is_unseen |= !destination.is_known || needs_hook != got_hook;
  });
  return findings;
}

// The symbol _r_debug may be the executable's copy, which ends before the link to the next namespace.
const r_debug_extended* first_other_namespace() {
  const auto* own =
      reinterpret_cast<const r_debug_extended*>(DynamicSection(executable_file()).value_of(DT_DEBUG));
  return own != nullptr && own->base.r_version >= 2 ? own->r_next : nullptr;
}

void examine_all(Pass pass) {
  if (!heap_is_recorded()) {
    return;
  }
  const KeepErrno keep_errno;
  with_files_held([&] {
    for (const link_map* file = &executable_file(); file != nullptr; file = file->l_next) {
      const Findings findings = is_plugin(*file) ? examine(*file, pass) : Findings{};
      // A leak check also needs the blocks from before the recording.
      if (findings.is_unseen || (findings.got_hooks && leaks_are_checked())) {
        note_unseen_plugin(file->l_name);
      }
    }
    // One may be an auditor's, whose code runs inside the loader.
    for (const r_debug_extended* space = first_other_namespace(); space != nullptr; space = space->r_next) {
      for (const link_map* file = space->base.r_map; file != nullptr; file = file->l_next) {
        if (examine(*file, Pass::inspect).is_unseen) {
          note_unseen_plugin(space->base.r_map->l_name);
          break;
        }
      }
    }
  });
}

bool has_allocated(const link_map& c_library) {
  auto* ask = reinterpret_cast<decltype(&mallinfo2)>(DynamicSection(c_library).find("mallinfo2"));
  if (ask == nullptr) {
    return true;
  }
  const auto figures = ask();
  return figures.arena != 0 || figures.hblks != 0;
}

}  // namespace

void prepare_plugins() {
  mark_start();
  global_allocator = file_at(find_symbol(RTLD_DEFAULT, "malloc"));
  global_finalizer = find_symbol(RTLD_DEFAULT, "__cxa_finalize");
  first_pid = getpid();
}

void follow_new_file(const void* address) {
  // Another library's constructor may call dlopen before ours has run.
  mark_start();
  const link_map* file = heap_is_recorded() ? file_at(address) : nullptr;
  const KeepErrno keep_errno;
  if (file != nullptr && is_plugin(*file) && examine(*file, Pass::install).is_unseen) {
    note_unseen_plugin(file->l_name);
  }
}

void follow_namespace(void* handle) {
  // The C library's handles are link maps.
  const auto* plugin = static_cast<const link_map*>(handle);
  if (plugin == nullptr || !heap_is_recorded()) {
    return;
  }
  const KeepErrno keep_errno;
  bool is_unseen = false;
  bool got_hooks = false;
  const link_map* c_library = nullptr;
  with_files_held([&] {
    for (const link_map* file = is_apart(*plugin) ? &first_in_namespace(*plugin) : nullptr; file != nullptr;
         file = file->l_next) {
      const Findings findings = examine(*file, Pass::install);
      is_unseen |= findings.is_unseen;
      got_hooks |= findings.got_hooks;
      c_library = is_c_library(*file) ? file : c_library;
    }
  });
  // The constructors have already run.
  if (is_unseen || (got_hooks && (c_library == nullptr || has_allocated(*c_library)))) {
    note_unseen_plugin(plugin->l_name);
  }
}

void follow_loaded_plugins() {
  examine_all(Pass::install);
}

void report_unseen_plugins() {
  // In a child of fork, a thread that is gone may hold the loader's lock for good.
  if (first_pid == getpid() || __libc_single_threaded != 0) {
    examine_all(Pass::inspect);
  }
}

}  // namespace pprofkit::runtime
