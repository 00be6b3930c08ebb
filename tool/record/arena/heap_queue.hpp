#pragma once

#include <span>
#include <vector>

#include "record/collect/collector.hpp"

namespace pprofkit::record {

// Puts the heap's changes, which come from many streams, back into the order in which they happened.
//
// A change is written before any that depends on it is made. So if every stream is read after some moment,
// the changes from before that moment can be told in order, and the later ones wait for the next reading.
class HeapQueue {
 public:
  explicit HeapQueue(const Collectors& collectors) : collectors_(collectors) {}

  // To be filled in where it lies, which is far quicker than copying one that has just been written.
  HeapEvent& add() { return added_.emplace_back(); }

  // After the streams have been read.
  void find_runs();
  // Tells the collectors of those that are before both.
  void tell_before(std::uint64_t ticks, std::int64_t time = INT64_MAX);
  // And of all that are left of a process that has ended.
  void tell_rest_of(const Process& process);

 private:
  // Changes that are in order, as those of one stream are.
  using Run = std::span<HeapEvent>;

  void tell_in_order(std::vector<Run> runs);

  const Collectors& collectors_;
  std::vector<HeapEvent> added_;
  std::vector<HeapEvent> events_;
  std::vector<Run> runs_;  // The parts of events_ that are yet to be told.
};

}  // namespace pprofkit::record
