#pragma once

#include "core/system.hpp"

// The function that one of ours stands before.
//
// A lookup discards the program's pending dlerror() and is not safe in a signal handler, so all are done as
// the runtime loads. Only a call that comes even earlier does its own.
#define PPROFKIT_NEXT __attribute__((section("pprofkit_next"), used)) constinit

namespace pprofkit::runtime {

template <class Function>
class Next {
 public:
  explicit constexpr Next(const char* name) : name_(name) {}

  bool is_known() const { return function_.load(relaxed) != nullptr; }

  // Null if no library has it.
  Function* get() {
    Function* function = function_.load(relaxed);
    return function != nullptr ? function : find();
  }

  // As get()(...), but compiles to a bare jump once the function is known.
  template <class... Arguments>
  auto call(Arguments... arguments) {
    Function* function = function_.load(relaxed);
    return function != nullptr ? function(arguments...) : find_and_call(arguments...);
  }

  // For a library that dlopen has kept out of the global scope. A function in the `excluded` file does not
  // count.
  Function* look_in(const char* library_name, const void* excluded = nullptr) {
    void* library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
    void* found = library != nullptr ? find_symbol(library, name_) : nullptr;
    if (found != nullptr && (excluded == nullptr || module_of(found) != excluded)) {
      function_.store(reinterpret_cast<Function*>(found), relaxed);
    } else if (library != nullptr) {
      dlclose(library);
    }
    return function_.load(relaxed);
  }

 private:
  friend void find_next_functions();

  __attribute__((noinline)) Function* find() {
    if (!looked_up_.load(relaxed)) {
      function_.store(reinterpret_cast<Function*>(find_symbol(RTLD_NEXT, name_)), relaxed);
    }
    return function_.load(relaxed);
  }

  template <class... Arguments>
  __attribute__((noinline)) auto find_and_call(Arguments... arguments) {
    return get()(arguments...);
  }

  alignas(32) const char* name_;
  std::atomic<Function*> function_ = nullptr;
  std::atomic<bool> looked_up_ = false;
};

// Spares a lookup that would fail, which is slow and allocates a message. A C program lacks a quarter of the
// functions.
bool another_file_may_define(const char* name);

void find_next_functions();

}  // namespace pprofkit::runtime
