#pragma once

#include <string>
#include <string_view>
#include <vector>

// Takes apart a C++ function's name, as a demangler, the debug information or a user spells it.
namespace pprofkit::base {

// What stands between two "::".
struct NamePart {
  std::string text;        // Without ABI tags. A lambda reads {lambda#1}, whichever demangler wrote it.
  std::string arguments;   // "<int>"
  std::string parameters;  // "(Key const&)"
  std::string qualifiers;  // " const"
};

struct CppName {
  std::string prefix;  // A phrase such as "virtual thunk to ".
  bool has_return_type = false;
  std::vector<NamePart> parts;  // Never empty.
};

CppName split_cpp_name(std::string_view name);

// The length of the <...> or (...) that starts the text; npos if it is never closed.
std::size_t group_length(std::string_view text);

// Without the suffixes that optimisers add to a symbol: .cold, .isra.0, .llvm.123 and the like.
std::string_view without_clone_suffix(std::string_view symbol);

}  // namespace pprofkit::base
