#include "record/arena/hook_frames.hpp"

#include <algorithm>

#include "shared/openmp.hpp"

namespace pprofkit::record {

HookFrames::Owner HookFrames::owner_of(shared::Frame frame) const {
  return module_number_of(frame) < owners_.size() ? owners_[module_number_of(frame)] : Owner::program;
}

Frames HookFrames::remove_from(Frames frames) {
  for (const std::size_t count = catalog_.module_count(); owners_.size() <= count;) {
    // By name, since that is all that is known of a module that was seen from outside.
    const std::string name = std::filesystem::path(catalog_.module(owners_.size()).path).filename();
    owners_.push_back(shared::is_openmp_library(name)           ? Owner::openmp
                      : shared::is_library(name, "libpprofkit") ? Owner::profiler
                                                                : Owner::program);
    has_openmp_ |= owners_.back() == Owner::openmp;
  }
  if (!has_openmp_) {
    return frames;
  }
  kept_.clear();
  for (auto first = frames.begin(); first != frames.end();) {
    const Owner owner = owner_of(*first);
    const auto end =
        std::find_if(first, frames.end(), [&](shared::Frame frame) { return owner_of(frame) != owner; });
    const bool is_hook =
        owner == Owner::profiler && first != frames.begin() &&
        (owner_of(first[-1]) == Owner::openmp || (end != frames.end() && owner_of(*end) == Owner::openmp));
    if (!is_hook) {
      kept_.insert(kept_.end(), first, end);
    }
    first = end;
  }
  return kept_;
}

}  // namespace pprofkit::record
