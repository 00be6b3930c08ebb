#include "symbolize/names.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include <llvm/Demangle/Demangle.h>

#include "base/cpp_name.hpp"
#include "symbolize/rust_names.hpp"

// Among LLVM's headers there may be a cxxabi.h of another C++ library, which would hide the right one.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" char* __cxa_demangle(const char* name, char* buffer, std::size_t* size, int* status);

namespace pprofkit::symbolize {
namespace {

constexpr std::size_t npos = std::string_view::npos;

// The demangler recurses once for each level of nesting, so a longer name could exhaust the stack.
constexpr std::size_t longest_mangled_name = 32768;

using MallocText = std::unique_ptr<char, decltype(&std::free)>;

std::optional<std::string> demangle_with_llvm(const std::string& name, bool name_only) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(name.c_str())) {
    return std::nullopt;
  }
  const MallocText text(name_only && demangler.isFunction() ? demangler.getFunctionName(nullptr, nullptr)
                                                            : demangler.finishDemangle(nullptr, nullptr),
                        std::free);
  return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

// A function's name comes before its result and parameters, and reads by itself as a variable's.
std::optional<std::string> demangle_name_alone(const std::string& name) {
  constexpr int most_tries = 512;
  std::optional<std::string> found;
  std::size_t end = 0;
  for (int tries = 0; !found && tries < most_tries && (end = name.find('E', end + 1)) != npos; ++tries) {
    found = demangle_with_llvm(name.substr(0, end + 1), true);
  }
  return found;
}

// LLVM cannot read some expressions as gcc writes them, as in the result types of Asio's templates. gcc's own
// demangler can, but refuses a name of over a thousand characters.
std::optional<std::string> demangle(std::string_view name, bool name_only) {
  if (!name.starts_with("_Z")) {
    return std::nullopt;
  }
  const std::string terminated(name.substr(0, longest_mangled_name));
  const bool is_whole = terminated.size() == name.size();
  if (auto text = is_whole ? demangle_with_llvm(terminated, name_only) : std::nullopt) {
    return text;
  }
  if (auto text = name_only ? demangle_name_alone(terminated) : std::nullopt) {
    return text;
  }
  const MallocText text(is_whole ? __cxa_demangle(terminated.c_str(), nullptr, nullptr, nullptr) : nullptr,
                        std::free);
  return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

constexpr std::string_view coroutine_frame = ".Frame";

// Without a suffix such as ".cold". The type of a coroutine's frame has a dot in its name.
std::string_view without_suffix(std::string_view name) {
  std::size_t end = name.find_first_of(".@");
  while (end != npos && name.substr(end).starts_with(coroutine_frame)) {
    end = name.find_first_of(".@", end + 1);
  }
  return name.substr(0, end);
}

// gcc's symbol for a coroutine's body has lost its template arguments, but ends with the type of the frame,
// which is the coroutine's own symbol and ".Frame".
std::string_view coroutine_of(std::string_view body) {
  for (std::size_t at = 0; body.ends_with(coroutine_frame) && (at = body.find("_Z", at + 1)) != npos;) {
    if (body.substr(0, at).ends_with(std::to_string(body.size() - at))) {
      return body.substr(at, body.size() - at - coroutine_frame.size());
    }
  }
  return body;
}

bool looks_like_cpp(std::string_view name) {
  const auto holds = [&](std::string_view part) { return name.find(part) != npos; };
  const bool is_java_or_go = holds(".<") || holds(".(") || holds("]).");
  // These are how gcc's debug information spells types without a name.
  const bool is_unnamed_type = holds("::<lambda") || holds("::<unnamed");
  const bool is_rust = (holds("::<") && !is_unnamed_type) || holds("::{{") || holds("::{closure#");
  const bool has_template = holds("<") && holds(">") && !holds(" <");
  return !is_java_or_go && !is_rust && !name.starts_with('<') && (holds("::") || has_template);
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

bool is_mangled(std::string_view name) {
  return name.starts_with("_Z") || name.starts_with("_R");
}

std::string readable_name(std::string_view name, NameStyle style) {
  if (style == NameStyle::mangled) {
    return std::string(name);
  }
  if (auto rust = name.size() <= longest_mangled_name ? rust_name(name, style) : std::nullopt) {
    return std::move(*rust);
  }
  const std::string_view whole = without_suffix(name);
  const std::string_view function = coroutine_of(whole);
  if (style == NameStyle::full) {
    const std::string symbol = std::string(function) + std::string(name.substr(whole.size()));
    return demangle(symbol, false).value_or(std::string(name));
  }
  const auto demangled = demangle(function, true);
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
