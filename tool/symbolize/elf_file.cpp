#include "symbolize/elf_file.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include <llvm/ADT/StringExtras.h>
#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ELF.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/CRC.h>
#include <pprofkit/profile/error.hpp>

#include "symbolize/scope_names.hpp"

namespace pprofkit::symbolize {
namespace {

namespace dwarf = llvm::dwarf;
namespace elf = llvm::ELF;
using Elf = llvm::object::ELF64LEFile;
using Section = Elf::Elf_Shdr;

// A damaged table reads as an empty one.
template <typename T>
T or_empty(llvm::Expected<T> value) {
  if (!value) {
    llvm::consumeError(value.takeError());
    return {};
  }
  return *value;
}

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

template <typename Context>
llvm::DWARFCompileUnit* unit_at(Context& context, std::uint64_t address) {
  if constexpr (requires { context.getCompileUnitForCodeAddress(address); }) {
    return context.getCompileUnitForCodeAddress(address);
  } else {
    return context.getCompileUnitForAddress(address);
  }
}

// The linker leaves the range of a discarded function at address 0, from where it can reach over real code.
bool really_holds(llvm::DWARFDie entry, std::uint64_t address) {
  return llvm::any_of(or_empty(entry.getAddressRanges()), [&](const llvm::DWARFAddressRange& range) {
    return range.LowPC != 0 && range.LowPC <= address && address < range.HighPC;
  });
}

llvm::DWARFUnit* find_unit(llvm::DWARFContext& context, std::uint64_t address) {
  llvm::DWARFUnit* indexed = unit_at(context, address);
  if (indexed == nullptr || really_holds(indexed->getUnitDIE(), address)) {
    return indexed;
  }
  for (const auto& unit : context.compile_units()) {
    if (really_holds(unit->getUnitDIE(), address)) {
      return unit.get();
    }
  }
  return nullptr;
}

std::vector<SourceFrame> frames_at(llvm::DWARFContext& context, ScopeNames& names, std::uint64_t address) {
  llvm::DWARFUnit* unit = find_unit(context, address);
  const auto* lines = unit == nullptr ? nullptr : context.getLineTableForUnit(unit);
  if (lines == nullptr) {
    return {};
  }
  const char* folder = unit->getCompilationDir();
  const auto place = [&](std::uint64_t file, std::int64_t line, std::int64_t column) {
    std::string path;
    lines->getFileNameByIndex(file, folder == nullptr ? "" : folder,
                              llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, path);
    return SourceFrame{
        .file = std::filesystem::path(path).lexically_normal(), .line = line, .column = column};
  };
  std::vector<SourceFrame> frames(1);
  const std::uint32_t row = lines->lookupAddress({address, llvm::object::SectionedAddress::UndefSection});
  if (row != lines->UnknownRowIndex) {
    frames[0] = place(lines->Rows[row].File, lines->Rows[row].Line, lines->Rows[row].Column);
  }
  llvm::SmallVector<llvm::DWARFDie, 8> calls;
  unit->getInlinedChainForAddress(address, calls);
  if (calls.empty() || !really_holds(calls.back(), address)) {
    return frames;
  }
  for (const llvm::DWARFDie& call : calls) {
    const char* mangled = call.getLinkageName();
    frames.back().name = mangled != nullptr ? mangled : names.qualified_name(call);
    if (ScopeNames::is_in_lambda(call)) {
      frames.back().lambda_name = names.qualified_name(call);
    }
    frames.back().start_line = static_cast<std::int64_t>(ScopeNames::start_line(call));
    if (&call != &calls.back()) {
      std::uint32_t file = 0;
      std::uint32_t line = 0;
      std::uint32_t column = 0;
      std::uint32_t discriminator = 0;
      call.getCallerFrame(file, line, column, discriminator);
      frames.push_back(place(file, line, column));
    }
  }
  return frames;
}

}  // namespace

struct ElfFile::Reader {
  struct stat status{};
  std::unique_ptr<llvm::MemoryBuffer> bytes;
  std::optional<Elf> elf;
  llvm::ArrayRef<Section> sections;
  std::unique_ptr<llvm::object::ObjectFile> object;
  std::unique_ptr<llvm::DWARFContext> dwarf;
  ScopeNames names;

  const Section* find_section(llvm::StringRef name) const {
    for (const Section& section : sections) {
      if (section.sh_type != elf::SHT_NOBITS && or_empty(elf->getSectionName(section)) == name) {
        return &section;
      }
    }
    return nullptr;
  }
};

ElfFile::ElfFile(const std::filesystem::path& path) : path_(path), reader_(std::make_unique<Reader>()) {
  const auto refuse = [&](const std::string& cause) {
    return Error("cannot read " + path.string() + ": " + cause);
  };
  if (::stat(path.c_str(), &reader_->status) != 0) {
    throw refuse(std::generic_category().message(errno));
  }
  if (!S_ISREG(reader_->status.st_mode) || reader_->status.st_size == 0) {
    throw refuse("it is not a 64-bit little-endian ELF file");
  }
  auto bytes = llvm::MemoryBuffer::getFile(path.string(), /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!bytes) {
    throw refuse(bytes.getError().message());
  }
  reader_->bytes = std::move(*bytes);
  const llvm::StringRef image = reader_->bytes->getBuffer();
  if (image.take_front(6) != "\177ELF\2\1") {
    throw refuse("it is not a 64-bit little-endian ELF file");
  }
  auto object = llvm::object::ObjectFile::createELFObjectFile(reader_->bytes->getMemBufferRef());
  if (!object) {
    throw refuse(llvm::toString(object.takeError()));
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
  return same_file && (now.st_size != then.st_size || now.st_mtim.tv_sec != then.st_mtim.tv_sec ||
                       now.st_mtim.tv_nsec != then.st_mtim.tv_nsec);
}

bool ElfFile::has_debug_info() const {
  return reader_->find_section(".debug_info") != nullptr;
}

bool ElfFile::has_symbol_table() const {
  return reader_->find_section(".symtab") != nullptr;
}

std::optional<ElfFile::DebugLink> ElfFile::debug_link() const {
  const Section* section = reader_->find_section(".gnu_debuglink");
  if (section == nullptr) {
    return std::nullopt;
  }
  const llvm::StringRef bytes = llvm::toStringRef(or_empty(reader_->elf->getSectionContents(*section)));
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

std::vector<SourceFrame> ElfFile::source_frames(std::uint64_t address) {
  if (!reader_->dwarf) {
    reader_->dwarf =
        llvm::DWARFContext::create(*reader_->object, llvm::DWARFContext::ProcessDebugRelocations::Ignore,
                                   nullptr, "", llvm::consumeError, llvm::consumeError);
  }
  return frames_at(*reader_->dwarf, reader_->names, address);
}

}  // namespace pprofkit::symbolize
