#pragma once

#include "report/reports.hpp"

namespace pprofkit::test {

// Expects the total, and each row's flat and cumulative value, to equal those of Go's pprof: plain, for each
// sample type, at each granularity and under each filter. The filters' patterns come from the profile itself.
void expect_same_as_go_pprof(const Arguments& input);

// The -unit option under which every value is a whole number.
std::string exact_unit(const profile::ValueType& type);

// For these arguments only. A table with no rows is a failure, unless it is allowed.
void expect_same_top_as_go_pprof(const Arguments& arguments, bool may_be_empty = false);

}  // namespace pprofkit::test
