#pragma once

#include <functional>

#include "record/live_recording.hpp"
#include "record/options.hpp"

namespace pprofkit::record {

// Gets the recording and the folder that its files really go to.
using StartServices =
    std::function<std::vector<std::unique_ptr<Service>>(LiveRecording&, const std::filesystem::path&)>;

// Records until every recorded process has ended, and writes the files. Returns the status to exit with.
int record(Options options, const StartServices& start_services);

}  // namespace pprofkit::record
