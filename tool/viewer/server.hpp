#pragma once

#include <optional>
#include <string>

#include "viewer/load.hpp"

namespace pprofkit::viewer {

struct ViewerOptions {
  std::optional<std::string> listen;  // HOST:PORT. By default loopback, on a usual port if that is free.
  bool no_browser = false;
};

// Prints the page's address on standard output, and serves it until SIGINT, SIGTERM or SIGHUP. Reloading the
// page shows files that have changed.
void serve_viewer(const Inputs& inputs, const ViewerOptions& options);

}  // namespace pprofkit::viewer
