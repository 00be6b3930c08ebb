#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace llvm {
class DWARFDie;
class DWARFUnit;
}  // namespace llvm

namespace pprofkit::symbolize {

// Names a function after the scopes around its declaration in the debug information.
//
// gcc records no mangled name for anything that is local to a file. And a mangled name does not tell lambdas
// apart by number alone: each compiler counts them in its own way, some anew for each list of parameters.
// Here they are counted in source order within their function, as the instrumenter counts them.
class ScopeNames {
 public:
  std::string qualified_name(llvm::DWARFDie function);

  // Whether it is a lambda, or local to one.
  static bool is_in_lambda(llvm::DWARFDie function);

  // gcc records the line of a lambda only for its class.
  static std::uint64_t start_line(llvm::DWARFDie function);

 private:
  using LambdaNames = std::map<std::uint64_t, std::string>;  // By the offset of the lambda's class.

  std::string name_of(llvm::DWARFDie scope);

  std::map<const llvm::DWARFUnit*, LambdaNames> lambdas_;
};

}  // namespace pprofkit::symbolize
