#pragma once

#include <string>
#include <vector>

#include "outline/tokens.hpp"
#include "select/function_names.hpp"

// Clang drops the declarations that it cannot understand: those that use gcc's extensions, a library that is
// configured otherwise for clang, or names from a module that another compiler built. An outline needs no
// declarations. It finds functions by their shape, so it knows their types only as they are written.
//
// A mistake here cannot change the program: a probe compiles nowhere but in a block of statements.
namespace pprofkit::instrument {

struct Definition {
  Function function;
  std::vector<Scope> scopes;
  std::size_t brace = 0;  // The offset of the body; 0 if it has none, or if it comes from a macro.
};

// A function comes before those that are local to it.
std::vector<Definition> outline(const Tokens& tokens, bool is_cxx);

// The outline's functions, with what clang knows of them, and those that clang alone found.
std::vector<Function> merge(std::vector<Definition> outlined, std::vector<Definition> parsed);

}  // namespace pprofkit::instrument
