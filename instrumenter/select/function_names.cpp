#include "select/function_names.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "select/name_pattern.hpp"

namespace pprofkit::instrument {
namespace {

// Each level of lambdas multiplies the spellings. Those that are kept include the function's own name.
constexpr std::size_t most_aliases = 1024;

Alias extended(Alias alias, const std::string& name, bool is_function) {
  if (!name.empty()) {
    alias.name += alias.name.empty() ? "" : "::";
    alias.optional_prefix =
        is_function ? std::min(alias.optional_prefix, alias.name.size()) : alias.optional_prefix;
    alias.name += name;
  }
  return alias;
}

}  // namespace

Scope lambda_scope(int number, bool has_siblings, const std::string& variable) {
  Scope scope{.name = "(lambda)", .is_function = true, .is_lambda = true};
  std::string distinct;
  if (number > 0) {
    distinct = fmt::format("(lambda#{})", number);
  } else {
    // Outside a function the number in a report depends on what else was compiled, so any number fits.
    scope.other_names.emplace_back(any_lambda);
    if (!variable.empty()) {
      distinct = variable + "::(lambda)";
      scope.other_names.push_back(variable + "::(lambda#1)");
    }
  }
  if (!distinct.empty()) {
    scope.other_names.push_back(has_siblings ? std::exchange(scope.name, distinct) : distinct);
  }
  if (!variable.empty()) {
    scope.other_names.push_back(variable);
  }
  return scope;
}

Scope conversion_scope(const std::vector<std::string>& types) {
  Scope scope{.name = "operator " + types.front(), .is_function = true};
  std::ranges::transform(types, std::back_inserter(scope.other_names), conversion_name);
  return scope;
}

void set_names(const std::vector<Scope>& scopes, Function& function) {
  std::vector<Alias> aliases(1);
  for (const Scope& scope : scopes) {
    std::vector<Alias> longer;
    for (const Alias& alias : aliases) {
      longer.push_back(extended(alias, scope.name, scope.is_function));
      for (const std::string& name : scope.other_names) {
        // A variable stands for the lambda alone, so that "by_*" does not choose what is inside "by_name".
        if (!scope.is_lambda || &scope == &scopes.back() || name.ends_with(')')) {
          longer.push_back(extended(alias, name, scope.is_function));
        }
      }
    }
    longer.resize(std::min(longer.size(), most_aliases));
    aliases = std::move(longer);
  }
  function.name = aliases.front().name;
  if (scopes.back().is_lambda) {
    aliases.push_back(extended(aliases.front(), "operator()", false));
  }
  function.aliases = std::move(aliases);
}

}  // namespace pprofkit::instrument
