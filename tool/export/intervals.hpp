#pragma once

#include "export/services.hpp"

namespace pprofkit::exports {

// Cuts the CPU, heap and wall profiles into intervals that leave no gap, and writes each to the folder,
// uploads it, or both.
std::unique_ptr<record::Service> make_interval_service(const ServiceOptions& options,
                                                       const std::filesystem::path& folder,
                                                       record::LiveRecording& recording);

}  // namespace pprofkit::exports
