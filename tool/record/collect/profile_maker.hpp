#pragma once

#include <pprofkit/profile/profile.hpp>

#include "record/collect/heap_totals.hpp"
#include "record/collect/time_totals.hpp"

// Turns totals into symbolized profiles. This reads debug information, so it takes time; any thread may do
// it.
namespace pprofkit::record {

struct Span {
  std::int64_t start_unix_ns = 0;
  std::int64_t duration_ns = 0;
};

struct MadeProfile {
  profile::Profile profile;
  std::vector<std::string> warnings;
};

// `type` is cpu or wall.
MadeProfile make_time_profile(Catalog& catalog, const TimeByPlace& totals, const std::string& type,
                              std::int64_t period_ns, Span span);

MadeProfile make_heap_profile(Catalog& catalog, const std::vector<HeapTotals::Row>& rows,
                              std::int64_t interval, Span span);

}  // namespace pprofkit::record
