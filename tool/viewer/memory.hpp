#pragma once

#include <optional>

#include <pprofkit/profile/profile.hpp>

#include "run/memory.hpp"
#include "viewer/samples.hpp"

namespace pprofkit::viewer {

// What a recording in mem mode has besides its profile.
struct Memory {
  run::Memory figures;
  bool is_sampled = false;
  std::optional<SampleSet> moments;  // A row's place is its position among the figures' moments.
};

// `profile` is that of moments.pprof. Its label for the moment becomes the place of each row.
SampleSet moments_set(const profile::Profile& profile, const std::vector<run::Moment>& moments,
                      Tables& tables);

}  // namespace pprofkit::viewer
