#include "openmp/dynamic_section.hpp"

#include <cstring>
#include <span>
#include <utility>

#include "core/system.hpp"

namespace pprofkit::runtime {
namespace {

const char* without_folder(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

std::uint32_t gnu_hash(const char* name) {
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) {
    hash = hash * 33 + static_cast<unsigned char>(*name);
  }
  return hash;
}

}  // namespace

const char* file_name_of(const link_map& file) {
  return without_folder(file.l_name);
}

std::uintptr_t DynamicSection::value_of(ElfW(Sxword) tag) const {
  for (const ElfW(Dyn)* entry = file_.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) {
      return entry->d_un.d_val;
    }
  }
  return 0;
}

void* DynamicSection::find(const char* name) const {
  struct Header {
    std::uint32_t bucket_count;
    std::uint32_t first_symbol;
    std::uint32_t filter_words;
    std::uint32_t filter_shift;
  };
  const auto* header = table<Header>(DT_GNU_HASH);
  if (!is_searchable() || header->bucket_count == 0) {
    return nullptr;
  }
  const auto* filter = reinterpret_cast<const ElfW(Addr)*>(header + 1);
  const auto* buckets = reinterpret_cast<const std::uint32_t*>(filter + header->filter_words);
  const std::uint32_t* chains = buckets + header->bucket_count;
  for (std::uint32_t index = buckets[gnu_hash(name) % header->bucket_count]; index != 0; ++index) {
    const ElfW(Sym)& symbol = table<ElfW(Sym)>(DT_SYMTAB)[index];
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
        std::strcmp(table<char>(DT_STRTAB) + symbol.st_name, name) == 0) {
      return reinterpret_cast<void*>(file_.l_addr + symbol.st_value);
    }
    const bool ends_chain = (chains[index - header->first_symbol] & 1) != 0;
    if (ends_chain) {
      break;
    }
  }
  return nullptr;
}

bool DynamicSection::needs(const link_map& library) const {
  for (const ElfW(Dyn)* entry = file_.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED &&
        std::strcmp(without_folder(table<char>(DT_STRTAB) + entry->d_un.d_val), file_name_of(library)) == 0) {
      return true;
    }
  }
  return false;
}

DynamicSection::Binding DynamicSection::find_binding(bool (*is_chosen)(const char*, const void*)) const {
  const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const char* names = table<char>(DT_STRTAB);
  for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const ElfW(Rela) & place :
         std::span(table<ElfW(Rela)>(start), value_of(size) / sizeof(ElfW(Rela)))) {
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(place.r_info)];
      if (symbol.st_name == 0 || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) {
        continue;
      }
      void* function = nullptr;
      std::memcpy(static_cast<void*>(&function), reinterpret_cast<const void*>(file_.l_addr + place.r_offset),
                  sizeof function);
      // Until a lazy binding is made, it leads into the file itself.
      if (is_chosen(names + symbol.st_name, function) && module_of(function) != nullptr &&
          module_of(function) != module_of(file_.l_ld)) {
        return {names + symbol.st_name, function};
      }
    }
  }
  return {};
}

}  // namespace pprofkit::runtime
