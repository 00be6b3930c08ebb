#pragma once

#include <cstddef>

namespace pprofkit::runtime {

// What the program asks for. The environment beats each of them.
struct RecorderDefaults {
  unsigned modes = 0;
  const char* folder = nullptr;
  const char* workload = nullptr;
  bool during = false;
};

inline constexpr std::size_t max_address_size = 128;

// Starts a recorder that is no child of this process, and gets its session_variable address.
// Returns false after a message on standard error.
bool launch_recorder(const RecorderDefaults& defaults, char (&address)[max_address_size]);

}  // namespace pprofkit::runtime
