#pragma once

#include "record/catalog.hpp"
#include "record/memory/leak_scan.hpp"
#include "record/memory/suppressions.hpp"

namespace pprofkit::record {

struct LeakedAmount {
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
  std::int64_t indirect_bytes = 0;
};
using LeaksByPlace = std::unordered_map<Place, LeakedAmount, Place::Hash>;

// The leaks of all the processes that have been checked.
class LeakCheck {
 public:
  LeakCheck(Catalog& catalog, const std::filesystem::path& suppressions)
      : catalog_(catalog), suppressions_(suppressions) {}

  // Returns false if the process's memory cannot be read.
  bool check(pid_t pid, profile::Label pid_label, const Layout& layout, const AddressSpace& space,
             std::span<const ThreadRegisters> threads);

  // Without the list of the largest. Nothing until a process has been checked.
  const std::optional<run::Leaks>& totals() const { return totals_; }
  const LeaksByPlace& places() const { return places_; }
  void add_facts(run::Run& run) const;

 private:
  bool is_of_loader_or_allocator(StackId stack) const;
  bool is_suppressed(StackId stack);

  Catalog& catalog_;
  Suppressions suppressions_;
  std::unordered_map<StackId, bool> suppressed_stacks_;
  std::optional<run::Leaks> totals_;
  LeaksByPlace places_;
};

}  // namespace pprofkit::record
