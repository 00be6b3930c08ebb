#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// The functions that a linked file defines. libelf would do this too, but the instrumenter starts once for
// each file of a project, and loads no library that it can do without.
namespace pprofkit::instrument {

struct ElfFunction {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint16_t section = 0;
  std::vector<std::size_t> exports;  // Where in the file its entries of the dynamic symbol table are.
};

using ElfFunctions = std::map<std::string, ElfFunction>;

// Empty unless it is a 64-bit ELF file.
ElfFunctions read_functions(const std::filesystem::path& file,
                            const std::function<bool(std::string_view)>& is_wanted);

// From now on, other files that ask for `exported` get `replacement`.
void redirect_export(const std::filesystem::path& file, const ElfFunction& exported,
                     const ElfFunction& replacement);

}  // namespace pprofkit::instrument
