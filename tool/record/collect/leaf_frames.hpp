#pragma once

#include <string_view>

#include <pprofkit/profile/profile.hpp>

// The frames at the leaf end of a stack that only pass a call on, and hide who made it.
namespace pprofkit::record {

// Cuts malloc, operator new and the standard allocators, inlined or not.
void remove_allocator_frames(profile::Profile& profile);

// By its name: it takes or releases a lock, or waits for a condition, in any library's wrapper.
bool is_locking_function(std::string_view name);
void remove_locking_frames(profile::Profile& profile);

}  // namespace pprofkit::record
