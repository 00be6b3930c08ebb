#pragma once

#include <string_view>

// Each gives any bytes to one parser, and whatever it accepts to the code behind it. Bad input may end in a
// pprofkit::Error, which they catch; any other exception, and any crash, is a bug.
namespace pprofkit::fuzz {

void pprof(std::string_view bytes);
void gperftools_cpu(std::string_view bytes);
// Heap, contention and thread profiles, memory maps, and folded stacks with one count or two.
void text(std::string_view bytes);
void perf_script(std::string_view bytes);
// What follows the line "--- symbol".
void symbolized(std::string_view bytes);
void trace(std::string_view bytes);
// Label expressions, times, durations, sizes and function names.
void arguments(std::string_view bytes);

}  // namespace pprofkit::fuzz
