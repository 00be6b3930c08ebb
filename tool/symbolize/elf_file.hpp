#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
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

struct CodeRange {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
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
  // One that is held inside another file.
  ElfFile(std::filesystem::path name, std::string_view image);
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
  // A small ELF file with more symbols, compressed with xz; empty if it has none.
  std::string_view mini_debug_info() const;

  // Names the file to which dwz moved what this one shares with others. In that file the name is empty.
  struct SharedLink {
    std::string name;
    std::string id;
  };
  std::optional<SharedLink> shared_link() const;
  void set_shared_file(std::unique_ptr<ElfFile> shared);
  const ElfFile* shared_file() const;

  // From the full and the dynamic table, with "[plt]" for the linker's call stubs. Sizes may be 0.
  std::vector<Symbol> function_symbols() const;
  std::vector<Symbol> variable_symbols() const;
  // The functions that the unwind tables tell apart, in order. Stripping keeps these.
  std::vector<CodeRange> unwind_ranges() const;
  // The symbol whose address the loader stores at each of these places.
  std::map<std::uint64_t, std::string_view> imports() const;

  // As in the ELF header.
  unsigned machine() const;
  // Empty if the file has no code there, as a debug file has none.
  std::string_view code(CodeRange range) const;

  // Innermost inlined call first; empty where there is no debug information.
  std::vector<SourceFrame> source_frames(std::uint64_t address);

 private:
  struct Reader;

  void read_headers();
  std::vector<Symbol> symbols_of(std::initializer_list<unsigned> types) const;

  std::filesystem::path path_;
  std::string build_id_;
  std::vector<Segment> segments_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace pprofkit::symbolize
