#pragma once

#include <string>
#include <string_view>

#include "analysis/frame_costs.hpp"

// The parts that every JSON report of a profile has. docs/files.md describes them.
namespace pprofkit::report {

// From the opening brace to a comma.
std::string json_opening(const analysis::View& view);

// A figure's samples, error and time in the kernel.
std::string json_members(const analysis::View& view, const analysis::Estimate& estimate,
                         std::string_view prefix);
std::string json_members(const analysis::View& view, const analysis::FrameCost& cost);

}  // namespace pprofkit::report
