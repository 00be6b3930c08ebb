#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "symbolize/debug_entry.hpp"

namespace pprofkit::symbolize {

// Names a function after the scopes around its declaration in the debug information.
//
// gcc records no mangled name for anything that is local to a file. And a mangled name does not tell lambdas
// apart by number alone: each compiler counts them in its own way, some anew for each list of parameters.
// Here they are counted in source order within their function, as the instrumenter counts them.
class ScopeNames {
 public:
  std::string qualified_name(Entry function);

  // Whether it is a lambda, or local to one.
  static bool is_in_lambda(Entry function);

  // gcc records the line of a lambda only for its class.
  static std::uint64_t start_line(Entry function);

 private:
  using LambdaNames = std::map<std::uint64_t, std::string>;  // By the offset of the lambda's class.

  std::string name_of(Entry scope);

  std::map<const llvm::DWARFUnit*, LambdaNames> lambdas_;
};

}  // namespace pprofkit::symbolize
