#include "symbolize/names.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include <llvm/Demangle/Demangle.h>

#include "base/cpp_name.hpp"

namespace pprofkit::symbolize {
namespace {

constexpr std::size_t npos = std::string_view::npos;

// The demangler recurses once for each level of nesting, so a longer name could exhaust the stack.
constexpr std::size_t longest_mangled_name = 32768;

std::optional<std::string> demangle(std::string_view name, bool name_only) {
  const std::string terminated(name);
  llvm::ItaniumPartialDemangler demangler;
  if (!name.starts_with("_Z") || name.size() > longest_mangled_name ||
      demangler.partialDemangle(terminated.c_str())) {
    return std::nullopt;
  }
  const std::unique_ptr<char, decltype(&std::free)> text(name_only && demangler.isFunction()
                                                             ? demangler.getFunctionName(nullptr, nullptr)
                                                             : demangler.finishDemangle(nullptr, nullptr),
                                                         std::free);
  return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

// Without a suffix such as ".cold". gcc gives a coroutine's body one parameter, whose type's name has a dot.
std::string_view without_suffix(std::string_view name) {
  constexpr std::string_view frame = ".Frame";
  const std::size_t end = name.find_first_of(".@");
  return name.substr(0, end != npos && name.substr(end).starts_with(frame) ? end + frame.size() : end);
}

bool looks_like_cpp(std::string_view name) {
  const auto holds = [&](std::string_view part) { return name.find(part) != npos; };
  const bool is_java_or_go = holds(".<") || holds(".(") || holds("]).");
  const bool has_template = holds("<") && holds(">") && !holds(" <");
  return !is_java_or_go && !name.starts_with('<') && (holds("::") || has_template);
}

std::string joined(const base::CppName& name, NameStyle style) {
  std::string text = name.prefix;
  for (const base::NamePart& part : name.parts) {
    text += (&part == name.parts.data() ? "" : "::") + part.text;
    text += style == NameStyle::brief ? "" : part.arguments;
    text += style == NameStyle::full ? part.parameters + part.qualifiers : "";
  }
  return text;
}

}  // namespace

std::string readable_name(std::string_view name, NameStyle style) {
  if (style == NameStyle::mangled) {
    return std::string(name);
  }
  if (style == NameStyle::full) {
    return demangle(name, false).value_or(std::string(name));
  }
  const auto demangled = demangle(without_suffix(name), true);
  if (!demangled && !looks_like_cpp(name)) {
    return std::string(name);
  }
  const std::string text = joined(base::split_cpp_name(demangled ? *demangled : name), style);
  return text.empty() ? std::string(name) : text;
}

std::string restyled_name(std::string_view system_name, std::string_view brief_name, NameStyle style) {
  std::string text = readable_name(system_name, style);
  if (style == NameStyle::mangled || brief_name.find("{lambda#") == npos) {
    return text;
  }
  base::CppName name = base::split_cpp_name(text);
  const base::CppName brief = base::split_cpp_name(brief_name);
  auto part = name.parts.rbegin();
  for (auto known = brief.parts.rbegin(); known != brief.parts.rend(); ++known, ++part) {
    if (part == name.parts.rend() ||
        part->text.starts_with("{lambda") != known->text.starts_with("{lambda")) {
      return std::string(brief_name);
    }
    part->text = known->text;
  }
  return joined(name, style);
}

}  // namespace pprofkit::symbolize
