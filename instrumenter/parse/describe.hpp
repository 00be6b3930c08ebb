#pragma once

#include <functional>
#include <map>
#include <string>

#include "parse/protocol.hpp"

namespace clang {
class Decl;
class FunctionDecl;
}  // namespace clang

// Turns clang's view of a function into a Function.
namespace pprofkit::instrument {

// Everything that is known before the body is parsed, apart from the file and the parameters.
Function describe_head(const clang::FunctionDecl& declaration);

// Of the opening brace; 0 if the body was skipped or comes from a macro.
std::size_t body_offset(const clang::FunctionDecl& declaration);

// Adds the parameters, and the place for a probe or the obstacle to one, and answers the type queries in the
// body.
void describe_body(const clang::FunctionDecl& declaration, Function& function,
                   std::map<std::string, Enumerators>& enumerations);

// Calls back for each definition as it is written, with local ones but without instantiations. It leaves out
// the declarations that `is_relevant` refuses, and all that is in them.
void for_each_definition(const clang::Decl& declaration,
                         const std::function<bool(const clang::Decl&)>& is_relevant,
                         const std::function<void(const clang::FunctionDecl&)>& visit);

}  // namespace pprofkit::instrument
