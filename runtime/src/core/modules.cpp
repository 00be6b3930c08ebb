#include "core/modules.hpp"

#include <algorithm>
#include <cstring>

#include "core/loaded_files.hpp"

namespace pprofkit::runtime {
namespace {

void describe(shared::Module& module, const LoadedFile& file) {
  const char* path = file.path;
  module.is_executable = file.is_executable;
  module.is_profiler = file.contains(reinterpret_cast<std::uintptr_t>(&describe)) && !module.is_executable;
  module.pid = getpid();
  module.load_bias = file.bias;
  module.build_id_size = static_cast<std::uint8_t>(file.build_id.size);
  std::memcpy(module.build_id, file.build_id.data, file.build_id.size);
  for (const ElfW(Phdr) & segment : file.segments) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      module.code.add(segment.p_vaddr, segment.p_memsz, segment.p_offset);
    }
  }
  // The recorder corrects this guess if the program has changed directory since it loaded the file.
  const bool relative = path[0] != '/' && std::strchr(path, '/') != nullptr;
  const long folder_size =
      relative ? std::max(syscall(SYS_getcwd, module.path, sizeof module.path / 2) - 1, 0L) : 0;
  join_text(module.path + folder_size, sizeof module.path - folder_size, {folder_size > 0 ? "/" : "", path});
  module.ready.store(true, std::memory_order_release);
}

// The module's number plus one, or 0 if the table is full.
std::uint64_t publish(shared::Arena& arena, const LoadedFile& file) {
  const std::uint64_t key = file.key;
  for (std::size_t tries = 0; tries < shared::max_modules; ++tries) {
    const std::size_t number = (key / 2 + tries) % shared::max_modules;
    std::uint64_t present = arena.module_keys[number].load(relaxed);
    if (present == 0 && arena.module_keys[number].compare_exchange_strong(present, key)) {
      describe(arena.modules[number], file);
      return number + 1;
    }
    if (present == key) {
      return number + 1;
    }
  }
  return 0;
}

bool imports(const link_map* map, const char* name) {
  std::uintptr_t names = 0;
  std::size_t size = 0;
  for (const ElfW(Dyn)* entry = map->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
    size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size;
  }
  // The loader relocates the address in place, unless the section is read-only.
  names += names < map->l_addr ? map->l_addr : 0;
  return memmem(reinterpret_cast<const void*>(names), size, name, std::strlen(name) + 1) != nullptr;
}

}  // namespace

void encode_frames(shared::Arena& arena, shared::Frame* frames, std::size_t count) {
  FileFinder files;
  const LoadedFile* file = nullptr;
  std::uint64_t number = 0;
  for (shared::Frame& frame : std::span(frames, count)) {
    if (file == nullptr || !file->contains(frame)) {
      file = files.find(frame);
      number = file != nullptr ? publish(arena, *file) : 0;
    }
    frame = number << shared::frame_module_shift |
            ((frame - (number != 0 ? file->bias : 0)) & shared::frame_address_mask);
  }
}

bool module_imports(const void* address, const char* name) {
  dl_find_object object;
  return _dl_find_object(const_cast<void*>(address), &object) != 0 || imports(object.dlfo_link_map, name);
}

bool executable_imports(const char* name) {
  return imports(_r_debug.r_map, name);
}

}  // namespace pprofkit::runtime
