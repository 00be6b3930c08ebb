#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include <llvm/DebugInfo/DWARF/DWARFContext.h>

#include "symbolize/elf_file.hpp"
#include "symbolize/scope_names.hpp"
#include "symbolize/source_names.hpp"

namespace pprofkit::symbolize {

// The lines and inlined calls in one file's DWARF. The objects must outlive it.
class DebugInfo {
 public:
  // `shared` is dwz's shared file, or null. Sources that changed after `built` are not read.
  DebugInfo(const llvm::object::ObjectFile& object, const llvm::object::ObjectFile* shared,
            std::filesystem::file_time_type built);

  std::vector<SourceFrame> frames_at(std::uint64_t address);

 private:
  void add_name(Entry call, SourcePlace place, bool is_inlined, SourceFrame& frame);
  bool lacks_scopes(Entry function);

  std::unique_ptr<llvm::DWARFContext> context_;
  std::unique_ptr<llvm::DWARFContext> shared_;
  ScopeNames scope_names_;
  SourceNames source_names_;
  std::map<const llvm::DWARFUnit*, bool> lacks_scopes_;
};

// The stretches of code that .eh_frame describes, in order. A compiler writes one for each function.
std::vector<CodeRange> read_unwind_ranges(llvm::StringRef eh_frame, std::uint64_t address, bool is_aarch64);

}  // namespace pprofkit::symbolize
