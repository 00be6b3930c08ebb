#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "symbolize/elf_file.hpp"

namespace pprofkit::symbolize {

// Its texts live as long as the Binary it came from.
struct Frame {
  std::string_view name;         // Short and readable.
  std::string_view system_name;  // Mangled, where the compiler recorded that.
  std::string_view file;
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t start_line = 0;
};

// An executable or shared library, with its separate debug file if it has one. Any thread may call any
// member.
class Binary {
 public:
  // Throws Error. Symbols and debug information are read on first use.
  Binary(const std::filesystem::path& path, const std::vector<std::filesystem::path>& debug_folders);

  const std::filesystem::path& path() const { return file_.path(); }
  const std::string& build_id() const { return file_.build_id(); }
  const std::vector<Segment>& segments() const { return file_.segments(); }
  bool has_debug_info() const { return has_debug_info_; }
  bool is_stripped() const { return is_stripped_; }
  bool was_overwritten() const;

  // The link-time address of the code at this offset in the file.
  std::optional<std::uint64_t> address_at_offset(std::uint64_t offset) const;

  // For a link-time address; innermost inlined call first. Empty unless a known function holds the address.
  std::span<const Frame> frames(std::uint64_t address);

  // As "table_mutex", or "cache+0x28" for a place within a variable. Empty if none holds the address.
  std::string variable_at(std::uint64_t address);

 private:
  std::string_view symbol_at(std::uint64_t address);
  std::vector<Frame> look_up(std::uint64_t address);

  ElfFile file_;
  std::unique_ptr<ElfFile> debug_file_;
  bool has_debug_info_;
  bool is_stripped_;

  std::mutex mutex_;
  std::optional<std::vector<Symbol>> symbols_;
  std::optional<std::vector<Symbol>> variables_;
  std::unordered_map<std::uint64_t, std::vector<Frame>> frames_;
  std::unordered_map<std::string, std::string> readable_names_;
  std::unordered_set<std::string> files_;
};

}  // namespace pprofkit::symbolize
