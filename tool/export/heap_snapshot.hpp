#pragma once

#include <vector>

#include <pprofkit/profile/merge.hpp>

#include "record/live_recording.hpp"

namespace pprofkit::exports {

// The heap as of now, in Go's four columns: a peak belongs to the whole run, and has no difference.
inline profile::Profile heap_snapshot(record::LiveRecording& recording) {
  profile::Profile heap = recording.heap_profile();
  std::vector<std::size_t> columns;
  for (const char* type : {"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"}) {
    columns.push_back(heap.find_column(type).value());
  }
  profile::select_columns(heap, columns);
  return heap;
}

}  // namespace pprofkit::exports
