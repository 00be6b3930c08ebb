#pragma once

// Has the recorder open each file of code when it is loaded, so that its names outlast a deletion or rebuild.
namespace pprofkit::runtime {

// Those loaded before the process joined the recording.
void announce_loaded_files();

// The one that has this address, as it is loaded.
void announce_new_file(const void* address);

}  // namespace pprofkit::runtime
