#include "symbolize/rust_names.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/ConvertUTF.h>

namespace pprofkit::symbolize {
namespace {

// What stands between two dollar signs.
std::optional<std::string> unescaped(std::string_view code) {
  constexpr std::array<std::pair<std::string_view, char>, 8> signs{{{"SP", '@'},
                                                                    {"BP", '*'},
                                                                    {"RF", '&'},
                                                                    {"LT", '<'},
                                                                    {"GT", '>'},
                                                                    {"LP", '('},
                                                                    {"RP", ')'},
                                                                    {"C", ','}}};
  for (const auto& [name, sign] : signs) {
    if (code == name) {
      return std::string(1, sign);
    }
  }
  unsigned point = 0;
  std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
  char* end = bytes.data();
  const char* const code_end = code.data() + code.size();
  if (!code.starts_with('u') || std::from_chars(code.data() + 1, code_end, point, 16).ptr != code_end ||
      point < ' ' || !llvm::ConvertCodePointToUTF8(point, end)) {
    return std::nullopt;
  }
  return std::string(bytes.data(), end);
}

void append_legacy_part(std::string_view part, std::string& name) {
  part.remove_prefix(part.starts_with("_$") ? 1 : 0);
  while (!part.empty()) {
    const std::size_t end = part.starts_with('$') ? part.find('$', 1) : std::string_view::npos;
    const auto sign = end == std::string_view::npos ? std::nullopt : unescaped(part.substr(1, end - 1));
    const bool is_separator = part.starts_with("..");
    const char plain = part.starts_with(".$GT$") ? '-' : part[0];
    name += sign.value_or(is_separator ? "::" : std::string(1, plain));
    const std::size_t plain_length = is_separator ? 2 : 1;
    part.remove_prefix(sign ? end + 1 : plain_length);
  }
}

bool is_legacy_hash(std::string_view part) {
  return part.size() == 17 && part[0] == 'h' &&
         part.find_first_not_of("0123456789abcdef", 1) == std::string_view::npos;
}

// It looks like the name of a C++ variable in namespaces. LLVM's demangler leaves its escapes and its hash.
std::optional<std::string> legacy_name(std::string_view rest, NameStyle style) {
  std::string name;
  for (;;) {
    std::size_t length = 0;
    rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr - rest.data());
    if (length == 0 || length >= rest.size()) {
      return std::nullopt;
    }
    const std::string_view part = rest.substr(0, length);
    rest.remove_prefix(length);
    if (!name.empty() && is_legacy_hash(part) && (rest == "E" || rest.starts_with("E."))) {
      return style == NameStyle::full ? name + "::" + std::string(part) : name;
    }
    name += name.empty() ? "" : "::";
    append_legacy_part(part, name);
  }
}

// So that the instances of a generic function are one row, as they are in the legacy mangling.
std::string without_generics(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool follows_type =
        at > 0 && name[at] == '<' && (std::isalnum(name[at - 1] & 0xff) != 0 || name[at - 1] == '_');
    if (depth == 0 && (follows_type || name.substr(at).starts_with("::<"))) {
      depth = 1;
      at += follows_type ? 0 : 2;
    } else if (depth == 0) {
      plain += name[at];
    } else if (name[at] == '<' || (name[at] == '>' && name[at - 1] != '-')) {
      depth += name[at] == '<' ? 1 : -1;
    }
  }
  return plain;
}

std::optional<std::string> v0_name(std::string_view symbol, NameStyle style) {
  const std::string mangled(symbol.substr(0, symbol.find_first_of(".$")));
  std::string name = llvm::demangle(mangled);
  if (name == mangled) {
    return std::nullopt;
  }
  name = style == NameStyle::brief ? without_generics(name) : name;
  // A type's own method reads shop::Cart::total, and not <shop::Cart>::total.
  const std::size_t type_end = name.find_first_of("<> &*([", 1);
  if (name.starts_with('<') && type_end != std::string::npos && name[type_end] == '>') {
    name.erase(type_end, 1).erase(0, 1);
  }
  return name;
}

}  // namespace

std::optional<std::string> rust_name(std::string_view symbol, NameStyle style) {
  if (symbol.starts_with("_R")) {
    return v0_name(symbol, style);
  }
  return symbol.starts_with("_ZN") ? legacy_name(symbol.substr(3), style) : std::nullopt;
}

}  // namespace pprofkit::symbolize
