#pragma once

#include <pprofkit/profile/profile.hpp>

#include "trace/reader.hpp"

namespace pprofkit::load {

// The trace's CPU samples.
profile::Profile samples_of(const trace::Trace& trace);

// The times that its threads were blocked, with the label `wait`.
profile::Profile waits_of(const trace::Trace& trace);

}  // namespace pprofkit::load
