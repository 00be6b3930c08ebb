#pragma once

namespace pprofkit::runtime {

using GetStackTrace = int(void** frames, int max_count, int skip_count, const void* context);

// gperftools' ProfilerGetStackTrace, or null where it is not installed or loading it could disturb the
// program.
GetStackTrace* load_gperftools();

}  // namespace pprofkit::runtime
