#include "openmp/pool_threads.hpp"

#include "context/thread_context.hpp"
#include "core/dynamic_section.hpp"
#include "core/session.hpp"
#include "openmp/teams.hpp"

namespace pprofkit::runtime {

bool is_pool_thread(const void* entry, Thread& creator) {
  dl_find_object object;
  if (_dl_find_object(const_cast<void*>(entry), &object) != 0) {
    return false;
  }
  const char* file = file_name_of(*object.dlfo_link_map);
  const bool is_openmp = shared::is_openmp_library(file);
  if (is_openmp && body_of_own_team() == nullptr && context_of(creator).tasks.current != nullptr) {
    count_drop(shared::Drop::openmp_not_followed);
  }
  const bool is_tbb = shared::is_library(file, "libtbb");
  const Busy busy;
  if (shared::Arena* arena = is_tbb ? current_arena() : nullptr) {
    arena->has_tbb_threads = true;
  }
  return is_openmp || is_tbb;
}

}  // namespace pprofkit::runtime
