#pragma once

#include "record/memory/growth.hpp"
#include "record/memory/leak_check.hpp"

namespace pprofkit::record {

// What the heap's accounts hold at one time, by the catalog's numbers.
struct UnnamedMemory {
  std::vector<std::pair<StackId, StackAccount>> stacks;
  std::vector<GrowingStack> growing;
  LeaksByPlace leaks;
};

// Those with the most objects, and those with the most bytes.
std::vector<std::pair<StackId, StackAccount>> busiest_stacks(const HeapAccounts& accounts);

// Adds the stacks, the findings and the largest leaks to the run's memory. It reads debug information.
void add_named_memory(run::Run& run, const UnnamedMemory& memory, Catalog& catalog);

}  // namespace pprofkit::record
