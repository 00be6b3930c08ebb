#pragma once

#include <tuple>

#include "record/memory/layout.hpp"

namespace pprofkit::record {

struct ResidentRow {
  run::MemoryPart part;
  std::optional<Place> place;
  profile::Label pid_label;
  double bytes;
  bool is_estimate = false;
};

// Adds up the resident memory of processes, with each page that they share counted once.
class ResidentCount {
 public:
  // If the heap is not whole, what no block accounts for need not be free.
  void add(pid_t pid, profile::Label pid_label, const Layout& layout, const AddressSpace& space,
           bool is_heap_whole);

  const std::vector<ResidentRow>& rows() const { return rows_; }
  double heap_variance() const { return heap_variance_; }

 private:
  // Mappings of one file that overlap, in any of the processes.
  struct FilePart {
    std::uint64_t end = 0;
    std::uint64_t most_resident = 0;
    std::uint64_t proportional = 0;

    std::uint64_t counted() const { return std::max(most_resident, proportional); }
  };

  double bytes_not_counted_yet(const MemoryMapping& mapping);

  // By device, inode and whether they have private copies of pages, and then by offset.
  std::map<std::tuple<std::string, std::uint64_t, bool>, std::multimap<std::uint64_t, FilePart>> files_;
  std::vector<ResidentRow> rows_;
  double heap_variance_ = 0;
};

}  // namespace pprofkit::record
