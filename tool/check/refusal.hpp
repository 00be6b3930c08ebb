#pragma once

#include <span>

#include "check/comparison.hpp"

namespace pprofkit::check {

// Throws Error if what the runs could not see may have changed the verdict.
void refuse_if_in_doubt(const Comparison& comparison, std::span<const Measurement> before,
                        std::span<const Measurement> after);

}  // namespace pprofkit::check
