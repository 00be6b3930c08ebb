#pragma once

#include <pprofkit/profile/profile.hpp>

namespace pprofkit::record {

// Cuts malloc, operator new and the standard allocators, inlined or not, from the leaf end of each stack.
void remove_allocator_frames(profile::Profile& profile);

}  // namespace pprofkit::record
