#pragma once

#include <pprofkit/profile/profile.hpp>

namespace pprofkit::analysis {

// Removes the frames of the C and C++ standard libraries, so that their cost falls to the code that called
// them. A stack that has no other frames keeps its leaf, so no cost is lost.
void charge_standard_library_to_callers(profile::Profile& profile);

}  // namespace pprofkit::analysis
