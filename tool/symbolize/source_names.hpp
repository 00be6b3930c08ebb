#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pprofkit::symbolize {

struct SourcePlace {
  std::int64_t line = 0;    // 0 if unknown.
  std::int64_t column = 0;  // The same.

  auto operator<=>(const SourcePlace&) const = default;
};

// Names a function after the classes and namespaces around it in its source file. With -g1, clang records
// only "add" for an inlined shop::Cart::add, and gcc does the same for whatever is local to a file.
//
// The source is not preprocessed, so a namespace that a macro opens is missed.
class SourceNames {
 public:
  // A file that has changed since this time is not read.
  explicit SourceNames(std::filesystem::file_time_type built) : built_(built) {}

  // Empty unless a function with this short name is defined around the place.
  std::string qualified_name(std::string_view short_name, const std::string& file, SourcePlace place);

 private:
  struct Definition {
    std::string name;
    SourcePlace begin;
    SourcePlace end;
  };
  // By short name without spaces. A function comes before those that are local to it.
  using Definitions = std::map<std::string, std::vector<Definition>>;
  class Scanner;

  const Definitions& definitions_in(const std::string& file);

  std::filesystem::file_time_type built_;
  std::map<std::string, Definitions> files_;
};

}  // namespace pprofkit::symbolize
