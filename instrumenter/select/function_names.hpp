#pragma once

#include <string>
#include <vector>

#include "select/selection.hpp"

namespace pprofkit::instrument {

// A namespace, class, function or lambda on the way to a function's name.
struct Scope {
  std::string name;
  std::vector<std::string> other_names;  // An empty name means that it can be left out.
  bool is_function = false;
  bool is_lambda = false;
};

// `number` counts from 1 among the lambdas directly in one function; it is 0 outside functions. `variable` is
// the one that the lambda initialises, if any.
Scope lambda_scope(int number, bool has_siblings, const std::string& variable);

// Takes every spelling of the type, the written one first.
Scope conversion_scope(const std::vector<std::string>& types);

// Sets the name and the aliases. The function's own scope is the last.
void set_names(const std::vector<Scope>& scopes, Function& function);

}  // namespace pprofkit::instrument
