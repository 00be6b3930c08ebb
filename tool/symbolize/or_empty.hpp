#pragma once

#include <llvm/Support/Error.h>

namespace pprofkit::symbolize {

// A damaged table reads as an empty one.
template <typename T>
T or_empty(llvm::Expected<T> value) {
  if (!value) {
    llvm::consumeError(value.takeError());
    return {};
  }
  return *value;
}

}  // namespace pprofkit::symbolize
