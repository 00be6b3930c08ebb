#pragma once

#include <string_view>

// Files built into the program, so that instrumented code needs no include path.
namespace pprofkit::instrument::embedded {

extern const std::string_view probe_header;
extern const std::string_view probe_support;
extern const std::string_view coroutine_support;
extern const std::string_view pool_support;
extern const std::string_view main_wrapper;

}  // namespace pprofkit::instrument::embedded
