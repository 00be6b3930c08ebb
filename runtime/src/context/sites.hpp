#pragma once

#include "shared/arena.hpp"

// The process's table of sites: the probes, regions and states whose use is counted. As with texts, a lookup
// takes no lock and the table only grows.
namespace pprofkit::runtime {

using shared::SiteId;

// 0 if there is no such site.
SiteId find_site(const shared::Site& site);

// 0 if the table is full, or if the caller has interrupted the runtime.
SiteId intern_site(const shared::Site& site);

// Whether a state's key already has as many values as are metered.
bool has_all_state_values(shared::TextId key);

// Under process_mutex.
void send_all_sites(shared::Arena& arena);

}  // namespace pprofkit::runtime
