#pragma once

#include <pprofkit/profile/profile.hpp>

#include "trace/reader.hpp"

namespace pprofkit::load {

// The trace's CPU samples.
profile::Profile samples_of(const trace::Trace& trace);

}  // namespace pprofkit::load
