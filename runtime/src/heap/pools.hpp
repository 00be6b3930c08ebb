#pragma once

#include <atomic>

namespace pprofkit::runtime {

// The program has reported a block of a pool of its own.
extern std::atomic<bool> has_pools;

}  // namespace pprofkit::runtime
