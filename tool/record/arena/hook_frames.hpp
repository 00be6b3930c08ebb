#pragma once

#include <vector>

#include "record/catalog.hpp"

namespace pprofkit::record {

// The runtime's OpenMP hooks stay on the stack while a region runs. They are no part of the program, so they
// are left out, unless the time was spent in them.
class HookFrames {
 public:
  explicit HookFrames(const Catalog& catalog) : catalog_(catalog) {}

  // Valid until the next call.
  Frames remove_from(Frames frames);

 private:
  enum class Owner : std::uint8_t { program, profiler, openmp };

  Owner owner_of(shared::Frame frame) const;

  const Catalog& catalog_;
  std::vector<Owner> owners_;  // By module.
  bool has_openmp_ = false;
  std::vector<shared::Frame> kept_;
};

}  // namespace pprofkit::record
