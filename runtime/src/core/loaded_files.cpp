#include "core/loaded_files.hpp"

#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include <algorithm>
#include <climits>

namespace pprofkit::runtime {
namespace {

using Segments = std::span<const ElfW(Phdr)>;

char executable[PATH_MAX];
Segments executable_segments;

// Files that are never unloaded, first those that are in nearly every stack.
constinit LoadedFile lasting_files[24]{};
std::size_t lasting_count;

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

bool look_up(const void* address, LoadedFile& file) {
  dl_find_object object;
  if (_dl_find_object(const_cast<void*>(address), &object) != 0) {
    return false;
  }
  file.start = reinterpret_cast<std::uintptr_t>(object.dlfo_map_start);
  file.size = reinterpret_cast<std::uintptr_t>(object.dlfo_map_end) - file.start;
  file.bias = object.dlfo_link_map->l_addr;
  file.is_executable = is_executable(object);
  file.is_lasting = false;
  file.unwind_table = object.dlfo_eh_frame;
  file.path = file.is_executable ? executable : object.dlfo_link_map->l_name;
  file.segments = segments_of(object);
  file.build_id = find_build_id(file.segments, file.bias);
  const Text layout{reinterpret_cast<const char*>(file.segments.data()), file.segments.size_bytes()};
  file.key = mix(hash_of(Text::of(file.path)), hash_of(file.build_id.size != 0 ? file.build_id : layout)) | 1;
  file.key_tells_build = file.build_id.size != 0 || file.is_executable;
  return true;
}

void add_lasting_file(const void* address) {
  if (lasting_count < std::size(lasting_files)) {
    FileFinder files;
    if (const LoadedFile* file = files.find(reinterpret_cast<std::uintptr_t>(address));
        file != nullptr && !file->is_lasting) {
      lasting_files[lasting_count] = *file;
      lasting_files[lasting_count].is_lasting = true;
      ++lasting_count;
    }
  }
}

}  // namespace

void prepare_loaded_files() {
  if (!executable_segments.empty()) {
    return;
  }
  executable_segments = {reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0) {
    join_text(executable, sizeof executable, {program_invocation_name});
  }
  add_lasting_file(reinterpret_cast<const void*>(getauxval(AT_ENTRY)));
  add_lasting_file(gnu_get_libc_version());
  add_lasting_file(reinterpret_cast<const void*>(&prepare_loaded_files));
  // dlopen adds files at the end of the list, so those before the loader itself came with the program.
  for (const link_map* map = _r_debug.r_map; map != nullptr && map->l_addr != _r_debug.r_ldbase;
       map = map->l_next) {
    add_lasting_file(map->l_ld);
  }
}

const char* executable_path() {
  return executable;
}

const LoadedFile* FileFinder::find(std::uintptr_t address) {
  for (const std::span<LoadedFile> known :
       {std::span<LoadedFile>(lasting_files, lasting_count), {recent_, std::min(found_, max_recent)}}) {
    for (const LoadedFile& file : known) {
      if (file.contains(address)) {
        return &file;
      }
    }
  }
  return look_up(reinterpret_cast<const void*>(address), recent_[found_ % max_recent])
             ? &recent_[found_++ % max_recent]
             : nullptr;
}

}  // namespace pprofkit::runtime
