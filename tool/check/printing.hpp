#pragma once

#include <iosfwd>

#include "check/comparison.hpp"

namespace pprofkit::check {

// What happened to the total, in a sentence. For pairs: "12% faster (10 to 14); `parse` explains it."
std::string headline(const Comparison& comparison);

// These two show the total, every regression, and the other rows that moved most.
void print_comparison(const Comparison& comparison, std::ostream& out);
void print_comparison_as_markdown(const Comparison& comparison, std::ostream& out);

// With every row.
void print_comparison_as_json(const Comparison& comparison, std::ostream& out);

}  // namespace pprofkit::check
