#include "core/modules.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <iterator>
#include <span>

#include "core/system.hpp"
#include "core/texts.hpp"

namespace pprofkit::runtime {
namespace {

using Segments = std::span<const ElfW(Phdr)>;

char executable[PATH_MAX];
Segments executable_segments;
const void* own_module;

bool is_executable(const dl_find_object& object) {
  return object.dlfo_link_map->l_name[0] == '\0';
}

Segments segments_of(const dl_find_object& object) {
  if (is_executable(object)) {
    return executable_segments;
  }
  const auto* header = static_cast<const ElfW(Ehdr)*>(object.dlfo_map_start);
  constexpr std::size_t surely_mapped = 4096;
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > surely_mapped) {
    return {};
  }
  return {reinterpret_cast<const ElfW(Phdr)*>(reinterpret_cast<const char*>(header) + header->e_phoff),
          header->e_phnum};
}

Text find_build_id(Segments segments, std::uintptr_t bias) {
  for (const ElfW(Phdr) & segment : segments) {
    const std::size_t alignment = segment.p_align == 8 ? 8 : 4;
    const auto aligned = [&](std::size_t size) { return (size + alignment - 1) & ~(alignment - 1); };
    const auto* notes = reinterpret_cast<const char*>(bias + segment.p_vaddr);
    for (std::size_t at = 0; segment.p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const std::size_t content = at + aligned(sizeof *note + note->n_namesz);
      at = content + aligned(note->n_descsz);
      if (at <= segment.p_memsz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
          std::memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= sizeof shared::Module::build_id) {
        return {notes + content, note->n_descsz};
      }
    }
  }
  return {"", 0};
}

void describe(shared::Module& module, const dl_find_object& object, const char* path, Text build_id) {
  module.is_executable = is_executable(object);
  module.is_profiler = object.dlfo_map_start == own_module && !module.is_executable;
  module.pid = getpid();
  module.load_bias = object.dlfo_link_map->l_addr;
  module.build_id_size = static_cast<std::uint8_t>(build_id.size);
  std::memcpy(module.build_id, build_id.data, build_id.size);
  for (const ElfW(Phdr) & segment : segments_of(object)) {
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
std::uint64_t publish(shared::Arena& arena, const dl_find_object& object) {
  const char* path = is_executable(object) ? executable : object.dlfo_link_map->l_name;
  const Segments segments = segments_of(object);
  const Text build_id = find_build_id(segments, object.dlfo_link_map->l_addr);
  const Text layout{reinterpret_cast<const char*>(segments.data()), segments.size_bytes()};
  const std::uint64_t key = mix(hash_of(Text::of(path)), hash_of(build_id.size != 0 ? build_id : layout)) | 1;
  for (std::size_t tries = 0; tries < shared::max_modules; ++tries) {
    const std::size_t number = (key / 2 + tries) % shared::max_modules;
    std::uint64_t present = arena.module_keys[number].load(relaxed);
    if (present == 0 && arena.module_keys[number].compare_exchange_strong(present, key)) {
      describe(arena.modules[number], object, path, build_id);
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

void prepare_modules() {
  if (executable_segments.empty()) {
    executable_segments = {reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
    own_module = module_of(reinterpret_cast<const void*>(&prepare_modules));
    if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0) {
      join_text(executable, sizeof executable, {program_invocation_name});
    }
  }
}

const char* executable_path() {
  return executable;
}

void encode_frames(shared::Arena& arena, shared::Frame* frames, std::size_t count) {
  struct Known {
    std::uintptr_t start;
    std::uintptr_t end;
    std::uint64_t bias;
    std::uint64_t number;
  };
  Known known[4] = {};
  std::size_t published = 0;
  for (shared::Frame& frame : std::span(frames, count)) {
    Known* module = std::find_if(std::begin(known), std::end(known),
                                 [&](const Known& each) { return each.start <= frame && frame < each.end; });
    if (module == std::end(known)) {
      dl_find_object object;
      if (_dl_find_object(reinterpret_cast<void*>(frame), &object) != 0) {
        frame &= shared::frame_address_mask;
        continue;
      }
      const std::uint64_t number = publish(arena, object);
      module = &known[published++ % std::size(known)];
      *module = {reinterpret_cast<std::uintptr_t>(object.dlfo_map_start),
                 reinterpret_cast<std::uintptr_t>(object.dlfo_map_end),
                 number != 0 ? object.dlfo_link_map->l_addr : 0, number};
    }
    frame =
        module->number << shared::frame_module_shift | ((frame - module->bias) & shared::frame_address_mask);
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
