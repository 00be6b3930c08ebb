#pragma once

#include <vector>

#include <pprofkit/profile/merge.hpp>

#include "record/live_recording.hpp"

namespace pprofkit::exports {

// The heap as of now, in Go's four columns: a peak belongs to the whole run, and has no difference.
inline profile::Profile heap_snapshot(record::LiveRecording& recording) {
  profile::Profile heap = recording.whole_profile(run::Mode::mem);
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < heap.sample_types.size(); ++column) {
    if (run::describe_sample_type(heap.sample_types[column].type).kind != run::Kind::peak) {
      columns.push_back(column);
    }
  }
  profile::select_columns(heap, columns);
  return heap;
}

}  // namespace pprofkit::exports
