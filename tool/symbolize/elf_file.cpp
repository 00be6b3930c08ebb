#include "symbolize/elf_file.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <cstring>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/DataExtractor.h>
#include <pprofkit/profile/error.hpp>

#include "symbolize/debug_info.hpp"
#include "symbolize/or_empty.hpp"

namespace pprofkit::symbolize {
namespace {

namespace elf = llvm::ELF;
using Elf = llvm::object::ELF64LEFile;
using Section = Elf::Elf_Shdr;

std::string find_build_id(llvm::ArrayRef<std::uint8_t> notes, std::uint64_t alignment) {
  alignment = alignment == 8 ? 8 : 4;
  for (elf::Elf64_Nhdr note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::uint64_t start = llvm::alignTo(sizeof note + note.n_namesz, alignment);
    if (start + note.n_descsz > notes.size()) {
      break;
    }
    const llvm::StringRef owner = llvm::toStringRef(notes.slice(sizeof note, note.n_namesz));
    if (note.n_type == elf::NT_GNU_BUILD_ID && owner == llvm::StringRef("GNU", 4)) {
      return llvm::toHex(notes.slice(start, note.n_descsz), true);
    }
    notes = notes.drop_front(std::min(notes.size(), llvm::alignTo(start + note.n_descsz, alignment)));
  }
  return "";
}

Error unreadable(const std::filesystem::path& path, const std::string& cause) {
  return Error("cannot read " + path.string() + ": " + cause);
}

}  // namespace

struct ElfFile::Reader {
  struct stat status{};
  std::unique_ptr<llvm::MemoryBuffer> bytes;
  std::optional<Elf> elf;
  llvm::ArrayRef<Section> sections;
  std::unique_ptr<llvm::object::ObjectFile> object;
  std::unique_ptr<ElfFile> shared;
  std::optional<DebugInfo> debug_info;

  const Section* find_section(llvm::StringRef name) const {
    for (const Section& section : sections) {
      if (section.sh_type != elf::SHT_NOBITS && or_empty(elf->getSectionName(section)) == name) {
        return &section;
      }
    }
    return nullptr;
  }

  llvm::StringRef contents(llvm::StringRef name) const {
    const Section* section = find_section(name);
    return section == nullptr ? "" : llvm::toStringRef(or_empty(elf->getSectionContents(*section)));
  }
};

ElfFile::ElfFile(const std::filesystem::path& path) : path_(path), reader_(std::make_unique<Reader>()) {
  if (::stat(path.c_str(), &reader_->status) != 0) {
    throw unreadable(path_, std::generic_category().message(errno));
  }
  if (!S_ISREG(reader_->status.st_mode) || reader_->status.st_size == 0) {
    throw unreadable(path_, "it is not a 64-bit little-endian ELF file");
  }
  auto bytes = llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!bytes) {
    throw unreadable(path_, bytes.getError().message());
  }
  reader_->bytes = std::move(*bytes);
  read_headers();
}

ElfFile::ElfFile(std::filesystem::path name, std::string_view image)
    : path_(std::move(name)), reader_(std::make_unique<Reader>()) {
  reader_->bytes = llvm::MemoryBuffer::getMemBufferCopy(image);
  read_headers();
}

void ElfFile::read_headers() {
  const llvm::StringRef image = reader_->bytes->getBuffer();
  if (image.take_front(6) != "\177ELF\2\1") {
    throw unreadable(path_, "it is not a 64-bit little-endian ELF file");
  }
  auto object = llvm::object::ObjectFile::createELFObjectFile(reader_->bytes->getMemBufferRef());
  if (!object) {
    throw unreadable(path_, llvm::toString(object.takeError()));
  }
  reader_->object = std::move(*object);
  const Elf& file = reader_->elf.emplace(llvm::cantFail(Elf::create(image)));
  reader_->sections = or_empty(file.sections());

  for (const Section& section : reader_->sections) {
    if (section.sh_type == elf::SHT_NOTE && build_id_.empty()) {
      build_id_ = find_build_id(or_empty(file.getSectionContents(section)), section.sh_addralign);
    }
  }
  const Elf::Elf_Phdr_Range headers = or_empty(file.program_headers());
  for (const Elf::Elf_Phdr& header : headers) {
    if (header.p_type == elf::PT_LOAD) {
      segments_.push_back(
          {header.p_vaddr, header.p_offset, header.p_filesz, (header.p_flags & elf::PF_X) != 0});
    } else if (header.p_type == elf::PT_NOTE && build_id_.empty()) {
      build_id_ = find_build_id(or_empty(file.getSegmentContents(header)), header.p_align);
    }
  }
}

ElfFile::~ElfFile() = default;

bool ElfFile::was_overwritten() const {
  const struct stat& then = reader_->status;
  struct stat now{};
  const bool same_file =
      ::stat(path_.c_str(), &now) == 0 && now.st_ino == then.st_ino && now.st_dev == then.st_dev;
  return (same_file && (now.st_size != then.st_size || now.st_mtim.tv_sec != then.st_mtim.tv_sec ||
                        now.st_mtim.tv_nsec != then.st_mtim.tv_nsec)) ||
         (reader_->shared && reader_->shared->was_overwritten());
}

bool ElfFile::has_debug_info() const {
  return reader_->find_section(".debug_info") != nullptr;
}

bool ElfFile::has_symbol_table() const {
  return reader_->find_section(".symtab") != nullptr;
}

std::optional<ElfFile::DebugLink> ElfFile::debug_link() const {
  const llvm::StringRef bytes = reader_->contents(".gnu_debuglink");
  DebugLink link{.name = bytes.substr(0, bytes.find('\0')).str()};
  const std::size_t position = llvm::alignTo(link.name.size() + 1, 4);
  if (position + sizeof link.checksum > bytes.size()) {
    return std::nullopt;
  }
  std::memcpy(&link.checksum, bytes.data() + position, sizeof link.checksum);
  return link;
}

std::uint32_t ElfFile::checksum() const {
  return llvm::crc32(llvm::arrayRefFromStringRef(reader_->bytes->getBuffer()));
}

std::vector<Symbol> ElfFile::symbols_of(std::initializer_list<unsigned> types) const {
  const Elf& file = *reader_->elf;
  std::vector<Symbol> symbols;
  for (const Section& section : reader_->sections) {
    if (section.sh_type != elf::SHT_SYMTAB && section.sh_type != elf::SHT_DYNSYM) {
      continue;
    }
    const llvm::StringRef names = or_empty(file.getStringTableForSymtab(section));
    const Elf::Elf_Sym_Range table = or_empty(file.symbols(&section));
    for (const Elf::Elf_Sym& symbol : table) {
      if (std::ranges::find(types, unsigned{symbol.getType()}) != types.end() && symbol.isDefined()) {
        const llvm::StringRef name = or_empty(symbol.getName(names)).split('@').first;
        symbols.push_back({symbol.st_value, symbol.st_size, {name.data(), name.size()}, symbol.isExternal()});
      }
    }
  }
  return symbols;
}

std::vector<Symbol> ElfFile::variable_symbols() const {
  return symbols_of({elf::STT_OBJECT});
}

std::vector<Symbol> ElfFile::function_symbols() const {
  std::vector<Symbol> symbols = symbols_of({elf::STT_FUNC, elf::STT_GNU_IFUNC});
  for (const char* name : {".plt", ".plt.sec", ".plt.got"}) {
    if (const Section* stubs = reader_->find_section(name)) {
      symbols.push_back({stubs->sh_addr, stubs->sh_size, "[plt]"});
    }
  }
  return symbols;
}

std::vector<CodeRange> ElfFile::unwind_ranges() const {
  const Section* section = reader_->find_section(".eh_frame");
  if (section == nullptr) {
    return {};
  }
  return read_unwind_ranges(reader_->contents(".eh_frame"), section->sh_addr, machine() == elf::EM_AARCH64);
}

unsigned ElfFile::machine() const {
  return reader_->elf->getHeader().e_machine;
}

std::string_view ElfFile::code(CodeRange range) const {
  for (const Section& section : reader_->sections) {
    if (section.sh_type == elf::SHT_PROGBITS && (section.sh_flags & elf::SHF_EXECINSTR) != 0 &&
        range.address - section.sh_addr < section.sh_size) {
      return llvm::toStringRef(or_empty(reader_->elf->getSectionContents(section)))
          .substr(range.address - section.sh_addr, range.size);
    }
  }
  return {};
}

std::map<std::uint64_t, std::string_view> ElfFile::imports() const {
  const Elf& file = *reader_->elf;
  std::map<std::uint64_t, std::string_view> imports;
  for (const Section& section : reader_->sections) {
    if (section.sh_type != elf::SHT_RELA || section.sh_link >= reader_->sections.size()) {
      continue;
    }
    const Section& table = reader_->sections[section.sh_link];
    const llvm::StringRef names = or_empty(file.getStringTableForSymtab(table));
    const Elf::Elf_Sym_Range symbols = or_empty(file.symbols(&table));
    const Elf::Elf_Rela_Range relocations = or_empty(file.relas(section));
    for (const Elf::Elf_Rela& relocation : relocations) {
      if (const std::uint32_t index = relocation.getSymbol(false);
          table.sh_type == elf::SHT_DYNSYM && index != 0 && index < symbols.size()) {
        imports[relocation.r_offset] = or_empty(symbols[index].getName(names));
      }
    }
  }
  return imports;
}

std::string_view ElfFile::mini_debug_info() const {
  return reader_->contents(".gnu_debugdata");
}

std::optional<ElfFile::SharedLink> ElfFile::shared_link() const {
  if (const auto [name, id] = reader_->contents(".gnu_debugaltlink").split('\0'); !id.empty()) {
    return SharedLink{name.str(), llvm::toHex(id, true)};
  }
  // DWARF 5's form of it: a version, a flag, the name, and a checksum after its length.
  const llvm::DataExtractor bytes(reader_->contents(".debug_sup"), /*IsLittleEndian=*/true, 8);
  std::uint64_t at = 3;
  SharedLink link{.name = bytes.getCStrRef(&at).str()};
  const std::uint64_t length = bytes.getULEB128(&at);
  link.id = llvm::toHex(bytes.getBytes(&at, length), true);
  return link.id.empty() ? std::nullopt : std::optional(link);
}

void ElfFile::set_shared_file(std::unique_ptr<ElfFile> shared) {
  reader_->debug_info.reset();
  reader_->shared = std::move(shared);
}

const ElfFile* ElfFile::shared_file() const {
  return reader_->shared.get();
}

std::vector<SourceFrame> ElfFile::source_frames(std::uint64_t address) {
  if (!reader_->debug_info) {
    const timespec& written = reader_->status.st_mtim;
    const std::chrono::sys_time<std::chrono::nanoseconds> built(std::chrono::seconds(written.tv_sec) +
                                                                std::chrono::nanoseconds(written.tv_nsec));
    reader_->debug_info.emplace(*reader_->object,
                                reader_->shared ? reader_->shared->reader_->object.get() : nullptr,
                                std::chrono::file_clock::from_sys(built));
  }
  return reader_->debug_info->frames_at(address);
}

}  // namespace pprofkit::symbolize
