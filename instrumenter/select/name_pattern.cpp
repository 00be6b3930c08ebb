#include "select/name_pattern.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/cpp_name.hpp"
#include "base/format.hpp"
#include "select/signature.hpp"

namespace pprofkit::instrument {
namespace {

// Reports mark inlined calls, and compilers name the pieces that they cut from a function after it.
std::string_view without_marks(std::string_view text) {
  for (const std::string_view mark : {" (inline)", " (partial-inline)", " (.", "._omp_", ".omp_outlined",
                                      ".actor", ".resume", ".destroy", ".cleanup"}) {
    text = text.substr(0, text.find(mark));
  }
  text = base::without_clone_suffix(text);
  const std::size_t dot = text.find_last_not_of("0123456789");
  return dot != std::string_view::npos && dot + 1 < text.size() && text[dot] == '.' ? text.substr(0, dot)
                                                                                    : text;
}

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return text ? text.get() : name;
}

// Before a list of parameters, the star of an operator is no wildcard.
std::string with_literal_stars(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    result += letter == '*' && !result.ends_with('\\') ? "\\*" : std::string(1, letter);
  }
  return result;
}

std::string source_name(const base::NamePart& part) {
  std::string text = part.text.substr(0, part.text.find('@'));
  if (text.starts_with("{lambda") && text.ends_with('}')) {
    return "(" + text.substr(1, text.size() - 2) + ")";
  }
  if (text.starts_with("operator\"\"")) {
    std::erase(text, ' ');
  } else if (constexpr std::string_view keyword = "operator "; text.starts_with(keyword)) {
    text = conversion_name(text.substr(keyword.size()));
  }
  return text.starts_with("operator") && !part.parameters.empty() ? with_literal_stars(text) : text;
}

// In "*<<" and "*<=>" the brackets are an operator's.
bool is_whole(const base::NamePart& part) {
  const bool follows_wildcard = part.text.ends_with('*') && !part.text.starts_with("operator");
  return (part.arguments.empty() || (part.arguments.ends_with('>') && !follows_wildcard)) &&
         (part.parameters.empty() || part.parameters.ends_with(')'));
}

bool is_unnamed(std::string_view part) {
  return part == "(anonymous namespace)" || part.starts_with("{unnamed type") || part.starts_with("'unnamed");
}

// The last two are what gcc and clang call through a pointer to a lambda.
bool calls_lambda(std::string_view part) {
  return part == "operator()" || part == "_FUN" || part == "__invoke";
}

}  // namespace

std::string conversion_name(std::string_view type) {
  return "operator " +
         normal_type(base::split_cpp_name("operator " + std::string(type)).parts.back().text.substr(9));
}

NamePattern read_name_pattern(std::string_view pattern) {
  if (pattern.find_first_of(" ([{<@.$") == std::string_view::npos && !pattern.starts_with("_Z")) {
    return {.name = std::string(pattern)};
  }
  const base::CppName name = base::split_cpp_name(demangled(std::string(without_marks(base::trim(pattern)))));
  const base::NamePart& last = name.parts.back();
  // Two names with a space between them are a mistake, which must not choose the second.
  if ((name.has_return_type && last.parameters.empty()) || last.text.empty() ||
      !std::ranges::all_of(name.parts, is_whole)) {
    return {.name = std::string(pattern)};
  }
  NamePattern result{.parameters = last.parameters, .is_const = last.qualifiers.starts_with(" const")};
  std::vector<std::string> parts;
  for (const base::NamePart& part : name.parts) {
    result.is_instantiation |= !part.arguments.empty();
    const bool follows_lambda = !parts.empty() && parts.back().starts_with("(lambda");
    if (!is_unnamed(part.text) && !(follows_lambda && calls_lambda(part.text))) {
      parts.push_back(source_name(part));
    }
  }
  result.name = base::join(parts, "::");
  return result;
}

}  // namespace pprofkit::instrument
