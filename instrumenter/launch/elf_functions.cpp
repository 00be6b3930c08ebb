#include "launch/elf_functions.hpp"

#include <elf.h>

#include <cstring>
#include <fstream>

#include <pprofkit/profile/error.hpp>

namespace pprofkit::instrument {
namespace {

// Empty unless the file has them all.
template <class Item>
std::vector<Item> read_items(std::istream& stream, std::uint64_t offset, std::uint64_t bytes) {
  stream.clear();
  const auto size = static_cast<std::uint64_t>(stream.seekg(0, std::ios::end).tellg());
  if (!stream || offset > size || bytes > size - offset) {
    return {};
  }
  std::vector<Item> items(bytes / sizeof(Item));
  stream.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(items.size() * sizeof(Item)));
  return stream ? items : std::vector<Item>();
}

}  // namespace

ElfFunctions read_functions(const std::filesystem::path& file,
                            const std::function<bool(std::string_view)>& is_wanted) {
  std::ifstream stream(file, std::ios::binary);
  const auto header = read_items<Elf64_Ehdr>(stream, 0, sizeof(Elf64_Ehdr));
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  const auto sections =
      read_items<Elf64_Shdr>(stream, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  ElfFunctions functions;
  for (const Elf64_Shdr& table : sections) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) || table.sh_link >= sections.size()) {
      continue;
    }
    auto names = read_items<char>(stream, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
    names.push_back('\0');
    const auto symbols = read_items<Elf64_Sym>(stream, table.sh_offset, table.sh_size);
    for (std::size_t index = 0; index < symbols.size(); ++index) {
      const Elf64_Sym& symbol = symbols[index];
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
          symbol.st_name >= names.size() || !is_wanted(&names[symbol.st_name])) {
        continue;
      }
      // In each table the local symbols come first, so a global one of the same name prevails.
      ElfFunction& function = functions[&names[symbol.st_name]];
      function.address = symbol.st_value;
      function.size = symbol.st_size;
      function.section = symbol.st_shndx;
      if (table.sh_type == SHT_DYNSYM) {
        function.exports.push_back(table.sh_offset + index * sizeof symbol);
      }
    }
  }
  return functions;
}

void redirect_export(const std::filesystem::path& file, const ElfFunction& exported,
                     const ElfFunction& replacement) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  for (const std::size_t offset : exported.exports) {
    for (Elf64_Sym symbol : read_items<Elf64_Sym>(stream, offset, sizeof(Elf64_Sym))) {
      symbol.st_value = replacement.address;
      symbol.st_size = replacement.size;
      symbol.st_shndx = replacement.section;
      stream.seekp(static_cast<std::streamoff>(offset))
          .write(reinterpret_cast<const char*>(&symbol), sizeof symbol);
    }
    if (!stream.flush()) {
      throw Error("cannot change the symbols of " + file.string());
    }
  }
}

}  // namespace pprofkit::instrument
