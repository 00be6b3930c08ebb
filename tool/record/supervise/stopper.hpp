#pragma once

#include "record/output/recording.hpp"
#include "record/supervise/child.hpp"
#include "record/supervise/signals.hpp"

namespace pprofkit::record {

// Passes signals on to the program, and stops it when the recorder is told to or its time is up: first with
// the same signal or SIGTERM, then with SIGKILL. Descendants are asked once the program itself has ended.
class Stopper {
 public:
  Stopper(const Options& options, Child& child, Recording& recording)
      : options_(options), child_(child), recording_(recording) {}

  void pass_on(Signals::Caught signal);
  // Call it often.
  void advance();

  // By a signal, rather than by the end of its time.
  bool was_told_to_stop() const { return was_told_to_stop_; }

  // Whether dying of this signal is just the end of the time that was asked for.
  bool ended_by_duration(int signal) const;

 private:
  void ask(Signals::Caught stop, bool insist);
  void signal_recorded(Signals::Caught stop);

  const Options& options_;
  Child& child_;
  Recording& recording_;
  const std::int64_t start_ns_ = monotonic_now();
  const std::int64_t grace_ns_ = options_.grace.value_or(std::chrono::seconds(5)).count();
  std::optional<Signals::Caught> owed_to_descendants_;
  bool duration_reached_ = false;
  bool was_told_to_stop_ = false;
  bool killed_ = false;
  std::int64_t kill_at_ns_ = INT64_MAX;
};

}  // namespace pprofkit::record
