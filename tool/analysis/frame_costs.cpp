#include "analysis/frame_costs.hpp"

#include <utility>

namespace pprofkit::analysis {

std::vector<FrameCost> frame_costs(const View& view, const Frames& frames) {
  const Sampling sampling = view.sampling();
  std::vector<FrameCost> costs(frames.size());
  std::vector<std::size_t> last_sample(frames.size());
  std::size_t sample_number = 0;
  for (const profile::Sample sample : view.profile.samples) {
    if (sample.stack.empty()) {
      continue;
    }
    const Estimate cost = sampling.of(sample);
    ++sample_number;
    costs[frames.of(sample.stack[0])[0]].flat += cost;
    for (const profile::LocationId location : sample.stack) {
      for (const FrameId frame : frames.of(location)) {
        if (std::exchange(last_sample[frame], sample_number) != sample_number) {
          costs[frame].cum += cost;
        }
      }
    }
  }
  return costs;
}

}  // namespace pprofkit::analysis
