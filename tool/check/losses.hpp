#pragma once

#include <string>
#include <vector>

#include "run/run.hpp"

// What a recording could not see, weighed against what is being judged.
namespace pprofkit::check {

struct Loss {
  std::string text;  // Names the run, and says what happened.
  // About how much is concerned, as a share of what was seen. Infinite if nothing tells.
  double share = 0;
  bool is_missing = false;  // From the total. Otherwise it is there, under the wrong function or label.
};

// `figure` is a mode's name or "tasks". Leaves out the facts that cannot change a verdict.
std::vector<Loss> losses_of(const run::Run& run, std::string_view figure, const std::string& source);

}  // namespace pprofkit::check
