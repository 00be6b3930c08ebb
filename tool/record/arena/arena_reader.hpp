#pragma once

#include <map>
#include <memory>

#include "record/arena/openmp_reader.hpp"
#include "record/arena/thread_reader.hpp"

namespace pprofkit::record {

// Finds the processes and threads in the arena, has their streams decoded, and frees their slots.
class ArenaReader {
 public:
  ArenaReader(shared::Arena& arena, Books& books, const Collectors& collectors, const TickClock& clock)
      : reading_{arena, books, collectors, clock, [this](std::uint32_t slot) { return thread_at(slot); }} {}

  void poll();
  // After a poll, and only from the thread that waits for children, since it may trace them.
  void look_at_memory();

  // Whether any process is being recorded, or is about to be.
  bool has_processes() const;
  void for_each_process(const std::function<void(const ProcessReader&)>& visit) const;

  // Adds the counts that the arena itself holds, those of running threads and processes included.
  void describe(run::Run& run) const;
  std::vector<UnnamedRegion> openmp_regions() {
    return read_openmp_regions(reading_.arena.openmp, reading_.modules);
  }

  std::vector<WallTarget> wall_targets() const;
  void add_observations(const std::vector<WallObservation>& observations);

 private:
  void find_processes();
  void tell_heap_changes(std::uint64_t read_after_ticks);
  ThreadReader* thread_at(std::uint32_t slot);

  Reading reading_;
  std::map<std::uint32_t, std::unique_ptr<ProcessReader>> processes_;
  std::map<std::uint32_t, std::unique_ptr<ThreadReader>> threads_;
  bool is_fork_pending_ = false;
};

}  // namespace pprofkit::record
