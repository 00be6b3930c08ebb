#include "symbolize/debug_info.hpp"

#include <algorithm>

#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>
#include <llvm/DebugInfo/DWARF/DWARFDataExtractor.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>

#include "symbolize/or_empty.hpp"

namespace pprofkit::symbolize {
namespace {

namespace dwarf = llvm::dwarf;

std::unique_ptr<llvm::DWARFContext> open_dwarf(const llvm::object::ObjectFile& object) {
  return llvm::DWARFContext::create(object, llvm::DWARFContext::ProcessDebugRelocations::Ignore, nullptr, "",
                                    llvm::consumeError, llvm::consumeError);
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

// Clang gives line 0 to code that it has merged or moved. A row nearby may still be in the same inlined call.
SourcePlace place_nearby(llvm::DWARFUnit& unit, const llvm::DWARFDebugLine::LineTable& lines,
                         std::uint32_t row, llvm::DWARFDie call) {
  constexpr std::size_t reach = 32;
  for (std::size_t at = row - std::min<std::size_t>(row, reach);
       at < std::min(row + reach, lines.Rows.size()); ++at) {
    const llvm::DWARFDebugLine::Row& other = lines.Rows[at];
    if (other.Line != 0 && other.File == lines.Rows[row].File && lines.lookupAddress(other.Address) == at &&
        unit.getSubroutineForAddress(other.Address.Address) == call) {
      return {other.Line, other.Column};
    }
  }
  return {};
}

}  // namespace

DebugInfo::DebugInfo(const llvm::object::ObjectFile& object, const llvm::object::ObjectFile* shared,
                     std::filesystem::file_time_type built)
    : context_(open_dwarf(object)),
      shared_(shared == nullptr ? nullptr : open_dwarf(*shared)),
      source_names_(built) {}

// With -g1 a unit of C++ lists its functions side by side, without their classes and namespaces.
bool DebugInfo::lacks_scopes(Entry function) {
  const Entry unit = function.declaration().parent();
  if (!unit || unit.tag() != dwarf::DW_TAG_compile_unit) {
    return false;
  }
  const auto [known, is_new] = lacks_scopes_.try_emplace(unit.die().getDwarfUnit());
  if (is_new) {
    const auto language = dwarf::toUnsigned(unit.die().find(dwarf::DW_AT_language), 0);
    known->second = dwarf::isCPlusPlus(static_cast<dwarf::SourceLanguage>(language)) &&
                    llvm::none_of(unit.die().children(), [](llvm::DWARFDie child) {
                      return dwarf::isType(child.getTag()) || child.getTag() == dwarf::DW_TAG_namespace;
                    });
  }
  return known->second;
}

void DebugInfo::add_name(Entry call, SourcePlace place, bool is_inlined, SourceFrame& frame) {
  frame.name = call.linkage_name();
  // One that is not inlined has a symbol.
  if (frame.name.empty() && is_inlined && lacks_scopes(call)) {
    frame.name = source_names_.qualified_name(call.short_name(), frame.file, place);
  }
  if (frame.name.empty()) {
    frame.name = scope_names_.qualified_name(call);
  }
  if (ScopeNames::is_in_lambda(call)) {
    frame.lambda_name = scope_names_.qualified_name(call);
  }
  frame.start_line = static_cast<std::int64_t>(ScopeNames::start_line(call));
}

std::vector<SourceFrame> DebugInfo::frames_at(std::uint64_t address) {
  llvm::DWARFUnit* unit = find_unit(*context_, address);
  const auto* lines = unit == nullptr ? nullptr : context_->getLineTableForUnit(unit);
  if (lines == nullptr) {
    return {};
  }
  const Entry top(unit->getUnitDIE(), shared_.get());
  const std::string_view folder = top.text(dwarf::DW_AT_comp_dir);
  const auto place = [&](std::uint64_t file, std::int64_t line, std::int64_t column) {
    std::string path;
    lines->getFileNameByIndex(file, folder, llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                              path);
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
    const bool is_inlined = &call != &calls.back();
    const Entry entry(call, shared_.get());
    SourcePlace inside{frames.back().line, frames.back().column};
    if (inside.line == 0 && is_inlined && frames.size() == 1 && row != lines->UnknownRowIndex &&
        lacks_scopes(entry)) {
      inside = place_nearby(*unit, *lines, row, call);
    }
    add_name(entry, inside, is_inlined, frames.back());
    if (is_inlined) {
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

std::vector<CodeRange> read_unwind_ranges(llvm::StringRef eh_frame, std::uint64_t address, bool is_aarch64) {
  llvm::DWARFDebugFrame table(is_aarch64 ? llvm::Triple::aarch64 : llvm::Triple::x86_64, /*IsEH=*/true,
                              address);
  // The entries before a damaged one still serve.
  llvm::consumeError(table.parse(llvm::DWARFDataExtractor(eh_frame, /*IsLittleEndian=*/true, 8)));
  std::vector<CodeRange> ranges;
  for (const dwarf::FrameEntry& entry : table) {
    if (const auto* function = llvm::dyn_cast<dwarf::FDE>(&entry)) {
      ranges.push_back({function->getInitialLocation(), function->getAddressRange()});
    }
  }
  std::ranges::sort(ranges, {}, [](const CodeRange& range) { return std::pair(range.address, range.size); });
  return ranges;
}

}  // namespace pprofkit::symbolize
