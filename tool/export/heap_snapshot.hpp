#pragma once

#include <array>

#include <pprofkit/profile/merge.hpp>

#include "record/live_recording.hpp"

namespace pprofkit::exports {

// The heap as of now, in Go's four columns: a peak belongs to the whole run, and has no difference.
inline profile::Profile heap_snapshot(record::LiveRecording& recording) {
  profile::Profile heap = recording.whole_profile(run::Mode::mem);
  profile::select_columns(heap, std::array<std::size_t, 4>{0, 1, 2, 3});
  heap = profile::compact(heap);
  heap.default_sample_type = "alloc_space";
  return heap;
}

}  // namespace pprofkit::exports
