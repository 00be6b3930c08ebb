#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "export/services.hpp"

namespace pprofkit::cli {

// The options that `push` and `record --push` share, but for the URL. `prefix` starts the names of all but
// --service; the variables are the same for both. This also reads the secrets that only variables can give.
std::vector<Option> upload_options(exports::PushOptions& push, const std::string& prefix);

// --listen, --every, --push and what goes with them.
std::vector<Option> service_options(exports::ServiceOptions& services);

}  // namespace pprofkit::cli
