#pragma once

#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "export/push/label_limiter.hpp"
#include "export/push/options.hpp"

namespace pprofkit::exports {

// Turns profiles into requests that Pyroscope accepts. Cumulative types must already be differences.
class UploadMaker {
 public:
  // Throws Error if the service name or the labels cannot be sent.
  UploadMaker(const PushOptions& options, Warn warn);

  std::vector<Upload> make(profile::Profile profile);

 private:
  PushOptions options_;
  Warn warn_;
  LabelLimiter limiter_;
};

}  // namespace pprofkit::exports
