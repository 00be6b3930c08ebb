#pragma once

#include <vector>

#include "select/function_names.hpp"

namespace clang {
class CXXRecordDecl;
class FunctionDecl;
}  // namespace clang

// What patterns are matched against, from clang's view of a function.
namespace pprofkit::instrument {

// Outermost first, and ending with the function's own.
std::vector<Scope> scopes_of(const clang::FunctionDecl& function);

std::vector<Parameter> parameters_of(const clang::FunctionDecl& function);

// Null unless it is a lambda's call operator.
const clang::CXXRecordDecl* lambda_of(const clang::FunctionDecl& function);

}  // namespace pprofkit::instrument
