#pragma once

#include <pprofkit/profile/builder.hpp>

#include <algorithm>
#include <string_view>

namespace pprofkit::profile {

// As in pprof's format, a name that equals its system name is one to demangle and shorten.
inline bool needs_shortening(std::string_view name) {
  return name.starts_with("_Z") || name.starts_with("_R") || name.find("::") != std::string_view::npos;
}

// For a name as a symbol table or a demangler gives it.
inline FunctionId add_named_function(Builder& builder, std::string_view name, std::string_view file = {}) {
  name = name.substr(0, std::min(name.find("@@"), name.find("@GLIBC")));
  // Outside a namespace, only its parameters show that a function is C++.
  constexpr std::string_view call_operator = "operator()";
  const std::size_t end =
      name.find_first_of("(<.: ", name.starts_with(call_operator) ? call_operator.size() : 0);
  if (end != std::string_view::npos && end > 0 && name[end] == '(' && name.ends_with(')') &&
      name.find(")::") == std::string_view::npos) {
    return builder.add_function(name.substr(0, end), name, file);
  }
  const bool is_template = name.find('<') != std::string_view::npos;
  return builder.add_function(name, needs_shortening(name) || is_template ? name : "", file);
}

}  // namespace pprofkit::profile
