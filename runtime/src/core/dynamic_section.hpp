#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <utility>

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

  // Also true for a symbol that is no plain function.
  bool may_define(const char* name) const { return !is_searchable() || definition_of(name) != nullptr; }

  bool needs(const link_map& library) const;

  std::uintptr_t value_of(ElfW(Sxword) tag) const;

  // A word of the file that the loader fills with a symbol's address.
  struct Slot {
    const char* name;
    void** place;
    bool is_function;
    bool may_be_lazy;  // Until the first call, it then leads into the file itself.

    void* value() const {
      void* word = nullptr;
      __builtin_memcpy(static_cast<void*>(&word), static_cast<const void*>(place), sizeof word);
      return word;
    }
  };
  template <class Visit>
  void for_each_slot(Visit visit) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const char* names = table<char>(DT_STRTAB);
    for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      const std::span entries(table<ElfW(Rela)>(start), value_of(size) / sizeof(ElfW(Rela)));
      // Those that name no symbol come first, and are most of them.
      for (const ElfW(Rela) & entry : entries.subspan(start == DT_RELA ? value_of(DT_RELACOUNT) : 0)) {
        const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(entry.r_info)];
        if (symbol.st_name != 0) {
          visit(Slot{names + symbol.st_name, reinterpret_cast<void**>(file_.l_addr + entry.r_offset),
                     ELF64_ST_TYPE(symbol.st_info) == STT_FUNC, start == DT_JMPREL});
        }
      }
    }
  }

  struct Binding {
    const char* name;
    void* function;
  };
  // One of the chosen functions that the loader has already found for it in another file, or nulls.
  Binding find_binding(bool (*is_chosen)(const char* name, const void* function)) const;

 private:
  const ElfW(Sym) * definition_of(const char* name) const;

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

// Null if no loaded file holds the address, or if that file is not yet relocated.
const link_map* file_at(const void* address);

// No file comes or goes meanwhile. The lock is not the one that dlopen holds while constructors run, which
// may start threads and wait for them.
template <class Action>
void with_files_held(Action action) {
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* argument) {
        (*static_cast<Action*>(argument))();
        return 1;
      },
      &action);
}

}  // namespace pprofkit::runtime
