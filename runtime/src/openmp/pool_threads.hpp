#pragma once

#include "core/thread.hpp"

namespace pprofkit::runtime {

// Whether TBB or an OpenMP runtime is starting this thread. It will serve every request, and so is to inherit
// nothing from the one that happens to need it first.
bool is_pool_thread(const void* entry, Thread& creator);

}  // namespace pprofkit::runtime
