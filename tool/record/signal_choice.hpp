#pragma once

#include <string>

namespace pprofkit::record {

// The number of SIGPROF, prof, 27, SIGRTMIN+3 and the like. Throws if it is no signal, or none to sample
// with.
int parse_sampling_signal(const std::string& text);

}  // namespace pprofkit::record
