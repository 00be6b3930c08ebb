#pragma once

#include <string>

#include "record/live_recording.hpp"

// What /debug/pprof shows to people.
namespace pprofkit::exports {

std::string index_page(const record::LiveRecording& recording);

// A heap_snapshot() as Go's debug=1 text, which pprof also reads.
std::string heap_as_text(const profile::Profile& heap);

}  // namespace pprofkit::exports
