#pragma once

#include <map>
#include <memory>

#include "record/arena/thread_reader.hpp"

namespace pprofkit::record {

// Finds the processes and threads in the arena, reads their streams into the tally, and frees their slots.
class ArenaReader {
 public:
  explicit ArenaReader(Tally& tally) : tally_(tally) {}

  void poll();
  // Before the totals are used.
  void settle();

  // Whether any process is being recorded, or is about to be.
  bool has_processes() const;
  std::vector<const ProcessReader*> processes() const;

  // The counts so far, those of running threads and processes included.
  SiteTable sites() const;
  std::int64_t process_cpu_ns() const;

  std::vector<WallTarget> wall_targets() const;
  void add_observations(const std::vector<WallObservation>& observations);

 private:
  void find_processes();
  void drain_processes();
  ThreadReader* thread_at(std::uint32_t slot);

  Tally& tally_;
  std::map<std::uint32_t, std::unique_ptr<ProcessReader>> processes_;
  std::map<std::uint32_t, std::unique_ptr<ThreadReader>> threads_;
  std::map<std::uint32_t, std::int64_t> claimed_since_;
};

}  // namespace pprofkit::record
