#pragma once

#include <string>

#include <pprofkit/profile/profile.hpp>
#include <pprofkit/profile/units.hpp>

#include "base/format.hpp"

namespace pprofkit::analysis {

// The name of a sample type or, if it has none, what its unit suggests.
inline std::string type_name(const profile::ValueType& type) {
  if (!base::trim(type.type).empty()) {
    return type.type;
  }
  if (profile::conversion_factor(type.unit, "nanoseconds")) {
    return "time";
  }
  if (profile::conversion_factor(type.unit, "bytes")) {
    return "bytes";
  }
  return base::trim(type.unit).empty() || type.unit == "count" ? "samples" : type.unit;
}

}  // namespace pprofkit::analysis
