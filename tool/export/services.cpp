#include "export/services.hpp"

#include "export/debug_endpoints.hpp"
#include "export/intervals.hpp"

namespace pprofkit::exports {

std::vector<std::unique_ptr<record::Service>> make_services(const ServiceOptions& options,
                                                            const std::filesystem::path& folder,
                                                            record::LiveRecording& recording) {
  std::vector<std::unique_ptr<record::Service>> services;
  if (options.has_intervals()) {
    services.push_back(make_interval_service(options, folder, recording));
  }
  if (options.listen.address) {
    // It finishes first, so that waiting requests are not held up by the last uploads.
    services.insert(services.begin(), std::make_unique<DebugEndpoints>(options, recording));
  }
  return services;
}

}  // namespace pprofkit::exports
