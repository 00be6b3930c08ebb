#include "core/dynamic_section.hpp"

#include <cstring>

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

const link_map* file_at(const void* address) {
  dl_find_object object;
  return _dl_find_object(const_cast<void*>(address), &object) == 0 ? object.dlfo_link_map : nullptr;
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
  const ElfW(Sym)* symbol = definition_of(name);
  const bool is_function = symbol != nullptr && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
  return is_function ? reinterpret_cast<void*>(file_.l_addr + symbol->st_value) : nullptr;
}

const ElfW(Sym) * DynamicSection::definition_of(const char* name) const {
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
    if (symbol.st_shndx != SHN_UNDEF && std::strcmp(table<char>(DT_STRTAB) + symbol.st_name, name) == 0) {
      return &symbol;
    }
    const bool ends_chain = (chains[index - header->first_symbol] & 1) != 0;
    if (ends_chain) {
      break;
    }
  }
  return nullptr;
}

bool DynamicSection::needs(const link_map& library) const {
  const DynamicSection other(library);
  const std::uintptr_t soname = other.value_of(DT_SONAME);
  for (const ElfW(Dyn)* entry = file_.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) {
      continue;
    }
    const char* needed = table<char>(DT_STRTAB) + entry->d_un.d_val;
    if (std::strcmp(without_folder(needed), file_name_of(library)) == 0 ||
        (soname != 0 && std::strcmp(needed, other.table<char>(DT_STRTAB) + soname) == 0)) {
      return true;
    }
  }
  return false;
}

DynamicSection::Binding DynamicSection::find_binding(bool (*is_chosen)(const char*, const void*)) const {
  Binding found{};
  for_each_slot([&](const Slot& slot) {
    if (found.name != nullptr || !slot.is_function) {
      return;
    }
    void* function = slot.value();
    if (is_chosen(slot.name, function) && module_of(function) != nullptr &&
        module_of(function) != module_of(file_.l_ld)) {
      found = {slot.name, function};
    }
  });
  return found;
}

}  // namespace pprofkit::runtime
