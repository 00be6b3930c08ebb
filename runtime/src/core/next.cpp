#include "core/next.hpp"

#include <span>

// The linker marks the ends of a section with these.
extern "C" {
__attribute__((visibility("hidden"))) extern pprofkit::runtime::Next<void()> __start_pprofkit_next[];
__attribute__((visibility("hidden"))) extern pprofkit::runtime::Next<void()> __stop_pprofkit_next[];
}

namespace pprofkit::runtime {

void find_next_functions() {
  for (Next<void()>& next : std::span(__start_pprofkit_next, __stop_pprofkit_next)) {
    // The compiler may have left a gap.
    if (next.name_ != nullptr) {
      next.get();
      next.looked_up_ = true;
    }
  }
}

}  // namespace pprofkit::runtime
