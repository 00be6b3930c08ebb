#pragma once

#include <unordered_map>
#include <vector>

#include "run/run.hpp"
#include "trace/activity.hpp"

namespace pprofkit::record {

using TimePart = std::int64_t run::TimeSplit::*;

// Splits each task's wall time, from the stretches in which threads worked for it and their pauses. Where
// several threads do so at once, each moment goes to the one that is nearest to making progress.
class TaskTimes {
 public:
  void add_work(std::uint64_t task, trace::Span span);
  void add_pause(std::uint64_t task, trace::Span span, TimePart part, bool is_estimate);
  void add_lock_wait(std::uint64_t task, const run::LockWait& wait);

  // Sets the instance's time and lock wait. What is known of it then passes to its parent, if that is not 0.
  void finish(run::TaskInstance& instance, std::uint64_t parent);

 private:
  struct Piece {
    trace::Span span;
    TimePart part;  // Work counts as running, wherever no pause lies within it.
    bool is_estimate;
  };

  struct Account {
    std::vector<Piece> pieces;
    std::vector<run::LockWait> lock_waits;
    run::TimeSplit split;  // Of the time up to split_until, which needs no pieces any more.
    std::int64_t split_until = 0;
  };

  Account* account_of(std::uint64_t task);
  void add(std::uint64_t task, const Piece& piece);
  static void mark_handovers(std::vector<Piece>& pieces);
  static void split_up_to(Account& account, std::int64_t end);

  std::unordered_map<std::uint64_t, Account> accounts_;
};

}  // namespace pprofkit::record
