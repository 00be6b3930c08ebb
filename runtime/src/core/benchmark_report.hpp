#pragma once

namespace pprofkit::runtime {

// The recorder asks Google Benchmark for its report through the environment. This gives the process a file of
// its own there. It must run before that library's constructors.
void name_benchmark_report();

}  // namespace pprofkit::runtime
