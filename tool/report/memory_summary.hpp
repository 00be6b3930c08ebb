#pragma once

#include <iosfwd>

#include "report/summary.hpp"

// A run's memory as text. A part with nothing to say prints nothing.
namespace pprofkit::report {

// What the resident memory was made of, near its peak.
void print_resident_memory(const run::Run& run, std::ostream& out);
void print_leaks(const run::Run& run, std::ostream& out, std::size_t max_rows = all_rows);
void print_memory_findings(const run::Run& run, std::ostream& out);
// Each stack's blocks, with the spread of their sizes and lifetimes.
void print_allocations(const run::Run& run, std::ostream& out, std::size_t max_rows = all_rows);

}  // namespace pprofkit::report
