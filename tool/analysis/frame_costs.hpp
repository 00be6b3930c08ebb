#pragma once

#include <vector>

#include "analysis/frames.hpp"
#include "analysis/view.hpp"

namespace pprofkit::analysis {

struct FrameCost {
  Estimate flat;
  Estimate cum;  // A recursive stack counts once.
};

// By FrameId.
std::vector<FrameCost> frame_costs(const View& view, const Frames& frames);

}  // namespace pprofkit::analysis
