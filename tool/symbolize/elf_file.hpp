#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::symbolize {

// A loadable segment: `size` bytes at `offset` in the file belong at the link-time `address`.
struct Segment {
  std::uint64_t address = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool executable = false;
};

struct Symbol {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string_view name;  // Valid as long as its ElfFile.
  bool global = false;
};

struct SourceFrame {
  std::string name;         // Mangled; or qualified, where the compiler recorded no mangled name; or empty.
  std::string lambda_name;  // For a lambda and what is local to one: qualified, and numbered in source order.
  std::string file;
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t start_line = 0;
};

// One 64-bit ELF file, mapped into memory, so it stays readable after it is deleted or replaced. All use of
// LLVM's object and DWARF readers is behind this class. For one thread at a time.
class ElfFile {
 public:
  // Throws Error.
  explicit ElfFile(const std::filesystem::path& path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  const std::filesystem::path& path() const { return path_; }
  // In hex; empty if it has none.
  const std::string& build_id() const { return build_id_; }
  const std::vector<Segment>& segments() const { return segments_; }

  // Its bytes were changed in place since it was opened: nothing more may be read from it.
  bool was_overwritten() const;

  bool has_debug_info() const;
  bool has_symbol_table() const;

  struct DebugLink {
    std::string name;
    std::uint32_t checksum = 0;
  };
  std::optional<DebugLink> debug_link() const;
  std::uint32_t checksum() const;

  // From the full and the dynamic table, with "[plt]" for the linker's call stubs. Sizes may be 0.
  std::vector<Symbol> function_symbols() const;
  std::vector<Symbol> variable_symbols() const;

  // Innermost inlined call first; empty where there is no debug information.
  std::vector<SourceFrame> source_frames(std::uint64_t address);

 private:
  struct Reader;

  std::vector<Symbol> symbols_of(std::initializer_list<unsigned> types) const;

  std::filesystem::path path_;
  std::string build_id_;
  std::vector<Segment> segments_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace pprofkit::symbolize
