#pragma once

#include <link.h>

#include <cstdint>

namespace pprofkit::runtime {

// What a loaded file defines, needs and is bound to. Unlike dlsym, this takes no lock, allocates nothing and
// leaves dlerror() alone. The file must stay loaded meanwhile.
class DynamicSection {
 public:
  explicit DynamicSection(const link_map& file) : file_(file) {}

  // False if it has only the older kind of hash table, in which nothing is found.
  bool is_searchable() const { return value_of(DT_GNU_HASH) != 0; }

  // The function of that name that it defines, or null.
  void* find(const char* name) const;

  bool needs(const link_map& library) const;

  struct Binding {
    const char* name;
    void* function;
  };
  // One of the chosen functions that the loader has already found for it in another file, or nulls.
  Binding find_binding(bool (*is_chosen)(const char* name, const void* function)) const;

 private:
  std::uintptr_t value_of(ElfW(Sxword) tag) const;

  template <class Item>
  const Item* table(ElfW(Sxword) tag) const {
    const std::uintptr_t address = value_of(tag);
    // The loader relocates the address in place, unless the section is read-only.
    return reinterpret_cast<const Item*>(address + (address < file_.l_addr ? file_.l_addr : 0));
  }

  const link_map& file_;
};

// Without its folder.
const char* file_name_of(const link_map& file);

}  // namespace pprofkit::runtime
