#pragma once

#include <cstddef>
#include <cstdint>

namespace pprofkit::runtime {

// Every argument and result in the OpenMP runtimes' interfaces is an integer or a pointer. Each takes one
// register or one place on the stack whatever its size, so it can be passed on without knowing its type.
using Word = std::uintptr_t;

template <class... Arguments>
Word call_function(const void* function, Arguments... arguments) {
  return reinterpret_cast<Word (*)(Arguments...)>(const_cast<void*>(function))(arguments...);
}

// How many words must be readable at the least, as that many go into registers.
inline constexpr std::size_t least_words = 8;

// The same for any number of arguments, which C++ cannot do. The function may be variadic.
extern "C" __attribute__((visibility("hidden"))) void call_with_words(const void* function, const Word* words,
                                                                      std::size_t count);

}  // namespace pprofkit::runtime
