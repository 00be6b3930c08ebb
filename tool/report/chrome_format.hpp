#pragma once

#include <iosfwd>

#include "trace/reader.hpp"

namespace pprofkit::report {

// Chrome's JSON trace events: slices, tasks, states, waits, counters and log messages.
void write_chrome_trace(const trace::Trace& trace, std::ostream& out);

}  // namespace pprofkit::report
