#pragma once

namespace pprofkit::runtime {

// Whether the executable has an allocator of its own, which its link has wrapped.
bool allocator_is_built_in();

}  // namespace pprofkit::runtime
