#pragma once

// The function of an OpenMP runtime that a caller would have reached without us.
//
// Next cannot serve here. The runtime may come by dlopen, out of the global scope, and go again; and a
// process may have several, each for some of its libraries. A region that one runtime starts and another
// divides up computes the wrong result.
namespace pprofkit::runtime {

struct OpenMpFunction {
  const char* name;
  const char* gnu_version;  // Null if only LLVM's runtime has it.
};

// `caller` is any address in the calling file. It ends the program, as the loader would, if there is none.
void* find_real_function(const OpenMpFunction& function, const void* caller);

}  // namespace pprofkit::runtime
