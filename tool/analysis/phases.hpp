#pragma once

#include <string>
#include <vector>

#include <pprofkit/profile/profile.hpp>

#include "analysis/own_code.hpp"

// Finds the functions that are worth a slice on the timeline: those that explain the time, and are not called
// so often that a probe would distort them.
//
// Samples do not count calls, so the sources' loops stand in. A function that is reached through no loop is
// called about once. Otherwise each turn of the loop also runs the code that lies in no deeper loop, and the
// time sampled there tells how many turns there were.
namespace pprofkit::analysis {

struct Phase {
  std::string name;  // As a report prints it.
  double share = 0;  // Of the CPU time, or if more, of the run's length that threads waited in it.
};

// The largest first, and never main. Both profiles have nanoseconds in their last column; `waits` may be
// empty. The sources must be as they were compiled.
std::vector<Phase> find_phases(const profile::Profile& cpu, const profile::Profile& waits,
                               const OwnCode& own);

}  // namespace pprofkit::analysis
