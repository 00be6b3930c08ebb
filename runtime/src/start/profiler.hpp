#pragma once

namespace pprofkit::runtime {

// After the program has changed a limit that the recording counts against. The recording shrinks, or stops.
void follow_new_limits();

}  // namespace pprofkit::runtime
