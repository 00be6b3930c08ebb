#pragma once

#include <string>
#include <string_view>

namespace pprofkit::instrument {

// A pattern for functions, freed of what reports and demanglers add to the names in the source.
struct NamePattern {
  std::string name;        // With wildcards. A lambda reads (lambda) or (lambda#2).
  std::string parameters;  // With the parentheses; empty for every overload.
  bool is_const = false;
  bool is_instantiation = false;  // It had template arguments.
};

NamePattern read_name_pattern(std::string_view pattern);

// "operator T" in the one spelling that patterns and functions share.
std::string conversion_name(std::string_view type);

}  // namespace pprofkit::instrument
