#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "symbolize/elf_file.hpp"

// Finds the files that hold a binary's names. Each function gives null unless it has the file of that very
// build.
namespace pprofkit::symbolize {

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file,
                                         const std::vector<std::filesystem::path>& folders);
std::unique_ptr<ElfFile> open_debug_file(const ElfFile& file, const std::filesystem::path& candidate);

// The file to which dwz moved part of the debug information.
std::unique_ptr<ElfFile> find_shared_file(const ElfFile& debug,
                                          const std::vector<std::filesystem::path>& folders);
std::unique_ptr<ElfFile> open_shared_file(const ElfFile& debug, const std::filesystem::path& candidate);

// The symbols that Fedora and its relatives leave in a stripped binary.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& file);

}  // namespace pprofkit::symbolize
