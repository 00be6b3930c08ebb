#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "export/push/options.hpp"
#include "net/address.hpp"
#include "record/live_recording.hpp"
#include "run/continuous.hpp"

namespace pprofkit::exports {

struct ListenOptions {
  std::optional<net::ListenAddress> address;
  std::string token;
  std::filesystem::path token_file;
  bool without_token = false;
};

// Everything is off by default.
struct ServiceOptions {
  ListenOptions listen;
  std::chrono::nanoseconds every{};
  run::Retention retention{.max_bytes = std::int64_t{1} << 30, .max_age = std::chrono::hours(7 * 24)};
  PushOptions push;

  bool has_intervals() const { return every.count() != 0 || !push.url.empty(); }
  bool any() const { return listen.address || has_intervals(); }
};

// Live endpoints, interval files in `folder`, and uploads. Throws Error for options that cannot work, such as
// a port that is taken.
std::vector<std::unique_ptr<record::Service>> make_services(const ServiceOptions& options,
                                                            const std::filesystem::path& folder,
                                                            record::LiveRecording& recording);

}  // namespace pprofkit::exports
