#pragma once

#include <pprofkit/profile/profile.hpp>

#include "record/catalog.hpp"

namespace pprofkit::record {

// A profile whose samples are still the catalog's places. It is quick to make.
struct Draft {
  profile::Profile profile;  // Its types and period.
  std::vector<Place> places;
  std::vector<std::int64_t> values;
  std::vector<profile::Label> added_labels;     // Empty, or one more for each place.
  void (*polish)(profile::Profile&) = nullptr;  // For when it has its names.

  void add(Place place, std::span<const std::int64_t> row) {
    places.push_back(place);
    values.insert(values.end(), row.begin(), row.end());
  }
  void add(Place place, std::initializer_list<std::int64_t> row) { add(place, std::span(row)); }
};

// Reads debug information, so it takes time; any thread may do it. Adds why names are missing to `problems`.
// With `downloads` it may wait for debuginfod.
profile::Profile make_profile(Catalog& catalog, Draft draft, std::vector<std::string>& problems,
                              bool downloads);

}  // namespace pprofkit::record
