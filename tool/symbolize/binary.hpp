#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "symbolize/disassembler.hpp"
#include "symbolize/elf_file.hpp"

namespace pprofkit::symbolize {

class Debuginfod;

// Its texts live as long as the Binary it came from.
struct Frame {
  std::string_view name;         // Short and readable.
  std::string_view system_name;  // Mangled, where the compiler recorded that.
  std::string_view file;
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t start_line = 0;
};

// An executable or shared library, with its separate debug files if it has any. Addresses are the linker's.
// Any thread may call any member.
class Binary {
 public:
  // Throws Error. Symbols and debug information are read on first use.
  Binary(const std::filesystem::path& path, std::vector<std::filesystem::path> debug_folders);

  const std::filesystem::path& path() const { return file_.path(); }
  const std::string& build_id() const { return file_.build_id(); }
  const std::vector<Segment>& segments() const { return file_.segments(); }
  bool has_debug_info() const;
  bool is_stripped() const;
  bool was_overwritten() const;
  // The name of dwz's shared file, if it needs one that was not found.
  std::optional<std::string> missing_shared_file() const;
  // Whether it has names from a download, from MiniDebugInfo or from dwz's shared file.
  bool has_extra_names() const;

  // Gets the debug files that it lacks. `name` is for the user.
  void download_debug_files(Debuginfod& server, const std::string& name);

  // The address of the code at this offset in the file.
  std::optional<std::uint64_t> address_at_offset(std::uint64_t offset) const;

  // Innermost inlined call first. Empty unless a function with a name holds the address.
  std::span<const Frame> frames(std::uint64_t address);

  // The extent of the function that holds the address, by its symbol or else by the unwind tables.
  std::optional<CodeRange> function_at(std::uint64_t address);
  // As "libfoo.so+0x1a40", after the start of that function; empty if there is none. `file` is the binary's
  // path in the profile.
  std::string range_name(std::uint64_t address, const std::filesystem::path& file);

  // As "table_mutex", or "cache+0x28" for a place within a variable. Empty if none holds the address.
  std::string variable_at(std::uint64_t address);

  // With the names of the functions that they call, and of the variables that they use. Throws Error.
  std::vector<Instruction> instructions(CodeRange function);

 private:
  using FramesByAddress = std::unordered_map<std::uint64_t, std::vector<Frame>>;

  ElfFile& names_file() { return debug_file_ ? *debug_file_ : file_; }
  const ElfFile& names_file() const { return debug_file_ ? *debug_file_ : file_; }
  const ElfFile* mini_file() const;
  void forget_names();
  const Symbol* symbol_at(std::uint64_t address);
  std::vector<Frame> look_up(std::uint64_t address);
  std::string import_at(std::optional<std::uint64_t> slot);
  std::string name_of_target(std::uint64_t address);

  ElfFile file_;
  const std::vector<std::filesystem::path> debug_folders_;

  mutable std::recursive_mutex mutex_;
  std::unique_ptr<ElfFile> debug_file_;
  bool has_download_ = false;
  mutable std::optional<std::unique_ptr<ElfFile>> mini_file_;
  std::optional<std::vector<Symbol>> symbols_;
  std::optional<std::vector<Symbol>> variables_;
  std::optional<std::vector<CodeRange>> unwind_ranges_;
  std::optional<std::map<std::uint64_t, std::string_view>> imports_;
  FramesByAddress frames_;
  std::list<FramesByAddress> earlier_frames_;  // From before a download. Callers may still hold them.
  std::unordered_map<std::string, std::string> readable_names_;
  std::unordered_set<std::string> files_;
};

}  // namespace pprofkit::symbolize
