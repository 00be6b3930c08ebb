#pragma once

#include <pprofkit/profile/profile.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace pprofkit::load {

// With "off", a recorder answers with the whole profile, and not with one that fits a store's limits.
inline constexpr const char* limits_header = "X-Pprofkit-Limits";

struct FetchOptions {
  std::optional<int> seconds;                       // How long the server should profile for.
  std::optional<std::chrono::nanoseconds> timeout;  // By default long enough for the seconds asked for.
};

bool is_url(std::string_view source);

// For messages: without a user and password.
std::string public_url(const std::string& url);

// A URL with no path means /debug/pprof/profile. Throws Error unless the server answers 200.
std::string fetch(const std::string& url, const FetchOptions& options);

// Asks the server's symbol page to name the locations that have no lines. Throws Error if it cannot be asked.
void symbolize_remotely(profile::Profile& profile, const std::string& url, const FetchOptions& options);

}  // namespace pprofkit::load
