#pragma once

#include <optional>
#include <string>

#include "net/address.hpp"

namespace pprofkit::viewer {

// Uses BROWSER, or else the desktop's own opener. Returns why it could not, if it could not.
std::optional<std::string> open_in_browser(const std::string& url);

// What to run on the user's own machine to reach this address, if they are here over SSH.
std::optional<std::string> ssh_forwarding_command(const net::ListenAddress& address);

}  // namespace pprofkit::viewer
