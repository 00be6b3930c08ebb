#pragma once

#include "record/memory/resident.hpp"
#include "record/memory/thinned_series.hpp"
#include "shared/heap.hpp"

namespace pprofkit::record {

struct WatchedProcess {
  pid_t pid;
  profile::Label pid_label;
  std::string name;
  AddressSpace* space;
  bool is_heap_whole;
};

// The resident memory of all the processes at one time.
struct Census {
  std::int64_t time_ns = 0;  // Since the start.
  std::vector<ResidentRow> rows;
  double bytes = 0;
  double heap_variance = 0;
  // By the kernel's count, in which a page that a process maps twice counts twice.
  std::uint64_t largest_process = 0;
  bool was_asked = false;  // By a process that was about to give memory back.

  run::Moment moment() const;
};

// Decides when to count the resident memory, within a small share of a processor, and keeps the highest
// count.
class ResidentWatch {
 public:
  // `was_asked` if a process is waiting for this, because it is about to shrink.
  void look(std::span<const WatchedProcess> processes, std::int64_t time_ns, double live_bytes,
            bool was_asked);

  // Of a process that has ended, which no look may have seen.
  void note_kernels_peak(std::uint64_t bytes) { kernels_peak_ = std::max(kernels_peak_, bytes); }

  void advise(shared::LookAdvice& advice) const;
  const std::optional<Census>& peak() const { return peak_; }
  // With the peak among them. Each has its largest rows, and one for the rest of each part.
  std::vector<Census> moments() const;
  void add_facts(run::Run& run) const;

  LayoutReader& layouts() { return layouts_; }

 private:
  Census count(std::span<const WatchedProcess> processes, std::int64_t time_ns);
  bool beats_peak(double bytes, double live_bytes) const;

  LayoutReader layouts_;
  std::optional<Census> peak_;
  double highest_bytes_ = 0;
  double live_bytes_at_peak_ = 0;
  ThinnedSeries<Census> moments_;
  std::set<std::string> unreadable_;
  std::uint64_t kernels_peak_ = 0;  // Of any one process.

  // The time that may still go on looks of its own, and on those that a process waits for.
  std::int64_t credit_ns_ = 20'000'000;
  std::int64_t waiting_credit_ns_ = 20'000'000;
  std::int64_t last_look_ns_ = 0;
  double last_size_ = 0;
  double least_size_since_count_ = 0;
  double live_bytes_at_count_ = 0;
};

}  // namespace pprofkit::record
