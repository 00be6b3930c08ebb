#pragma once

#include <string_view>
#include <vector>

#include "outline/heads.hpp"
#include "select/selection.hpp"

// Reads where a coroutine suspends. Clang often cannot tell, as libraries turn their coroutines off for it.
namespace pprofkit::instrument {

// `keywords` are the indexes of the function's own co_await, co_yield and co_return. Returns the obstacle to
// following it, if there is one.
std::string_view read_coroutine(const Tokens& tokens, const Head& head,
                                const std::vector<std::size_t>& keywords, Coroutine& coroutine);

// Whether "-> Type {" starts here. In a body, that is a lambda that read_lambda has passed over.
bool starts_result_of_lambda(const Tokens& tokens, std::size_t at);

}  // namespace pprofkit::instrument
