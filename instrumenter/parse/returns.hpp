#pragma once

#include <cstddef>

#include "select/selection.hpp"

namespace clang {
class CompoundStmt;
class FunctionDecl;
}  // namespace clang

namespace pprofkit::instrument {

// `block` is the function's body, in which a probe goes at `offset`.
Returns find_returns(const clang::FunctionDecl& function, const clang::CompoundStmt& block,
                     std::size_t offset);

}  // namespace pprofkit::instrument
