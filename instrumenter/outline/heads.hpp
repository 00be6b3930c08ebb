#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outline/tokens.hpp"
#include "select/function_names.hpp"

// Reads what stands before a body, from its shape alone.
namespace pprofkit::instrument {

// These are indexes of tokens.
struct Head {
  std::size_t begin = 0;
  std::size_t name = 0;
  std::size_t parameters = 0;  // The opening parenthesis, if there is one.
  std::size_t body = 0;        // The opening brace.
  std::size_t end = 0;         // After the body and any handlers.
  std::vector<Scope> scopes;   // The parts of its name as written; none for a lambda.
};

// Each gives nothing unless such a definition starts at the index.
std::optional<Head> read_function(const Tokens& tokens, std::size_t begin);
std::optional<Head> read_lambda(const Tokens& tokens, std::size_t begin);
std::optional<Head> read_class(const Tokens& tokens, std::size_t begin);
std::optional<Head> read_namespace(const Tokens& tokens, std::size_t begin);  // Or extern "C".

std::vector<Parameter> read_parameters(const Tokens& tokens, const Head& head);

}  // namespace pprofkit::instrument
