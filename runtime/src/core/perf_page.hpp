#pragma once

#include <linux/perf_event.h>

#include <cstdint>

namespace pprofkit::runtime {

// The first page of a perf event on the calling thread, which keeps the event alive with no descriptor.
// Null where the event is missing or forbidden.
const volatile perf_event_mmap_page* open_perf_page(std::uint32_t type, std::uint64_t config);
void close_perf_page(const volatile perf_event_mmap_page* page);

}  // namespace pprofkit::runtime
