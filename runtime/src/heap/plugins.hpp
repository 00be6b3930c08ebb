#pragma once

// Plugins that are loaded with RTLD_DEEPBIND or dlmopen find an allocator before they find us. While the heap
// is recorded, their slots for its functions are given hooks. Where that is too late or impossible, the run
// gets the fact plugin_heap_not_seen.
namespace pprofkit::runtime {

// After prepare_allocator_hooks.
void prepare_plugins();

// As the file that has this address is loaded, before its constructors run.
void follow_new_file(const void* address);

// With the result of dlmopen.
void follow_namespace(void* handle);

// As a recording starts.
void follow_loaded_plugins();

// As it ends: finds the files that were loaded without our hearing of it.
void report_unseen_plugins();

}  // namespace pprofkit::runtime
