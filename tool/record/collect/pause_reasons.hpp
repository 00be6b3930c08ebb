#pragma once

#include <deque>
#include <string_view>

#include "record/collect/task_times.hpp"
#include "shared/records.hpp"

namespace pprofkit::record {

// Tells what one thread's pauses were for. The runtime knows that for locks, conditions and sleeps. For any
// other wait it is taken from the recorder's looks at the thread.
class PauseReasons {
 public:
  // `wait` is empty if the thread was running, or ready to.
  void add_look(std::int64_t time, std::string_view wait);
  void explain(std::uint64_t task, const shared::PauseRecord& pause, TaskTimes& times);

 private:
  // Successive looks that saw the same.
  struct Looks {
    trace::Span span;  // From the look before them to the last of them.
    std::int64_t first_ns;
    TimePart part;
  };

  void explain_by_looks(std::uint64_t task, const shared::PauseRecord& pause, TaskTimes& times);

  std::deque<Looks> looks_;
  std::int64_t gap_ns_ = 0;  // Between the last two looks.
  TimePart last_seen_wait_ = &run::TimeSplit::other_ns;
};

}  // namespace pprofkit::record
