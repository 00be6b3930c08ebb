#include "core/next.hpp"

#include <span>

#include "core/dynamic_section.hpp"

// The linker marks the ends of a section with these.
extern "C" {
__attribute__((visibility("hidden"))) extern pprofkit::runtime::Next<void()> __start_pprofkit_next[];
__attribute__((visibility("hidden"))) extern pprofkit::runtime::Next<void()> __stop_pprofkit_next[];
}

namespace pprofkit::runtime {

bool another_file_may_define(const char* name) {
  const link_map* own = file_at(__start_pprofkit_next);
  bool found = own == nullptr;
  with_files_held([&] {
    for (const auto neighbour : {&link_map::l_next, &link_map::l_prev}) {
      for (const link_map* file = own; !found && (file = file->*neighbour) != nullptr;) {
        found = DynamicSection(*file).may_define(name);
      }
    }
  });
  return found;
}

void find_next_functions() {
  for (Next<void()>& next : std::span(__start_pprofkit_next, __stop_pprofkit_next)) {
    // The compiler may have left a gap.
    if (next.name_ != nullptr) {
      if (another_file_may_define(next.name_)) {
        next.get();
      }
      next.looked_up_ = true;
    }
  }
}

}  // namespace pprofkit::runtime
