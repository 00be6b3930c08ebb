#pragma once

#include <cstdint>

// How a process joins a recording, and leaves it.
namespace pprofkit::runtime {

enum class Coverage : std::uint8_t { whole_process, from_now };

// Starts recording into the recorder at a session_variable address. Returns false if there is none.
bool join_recording(const char* address, Coverage coverage);

enum class Leaving : std::uint8_t { for_exit, to_go_on };
void leave_recording(Leaving leaving, bool wait_for_files);

// Returns false, after a message, if the process had better leave the recording.
bool fit_recording_to_limits();

// For _exit, which may come from a signal handler: tells the recorder how much CPU was used, and no more.
void note_sudden_exit();

bool has_joined();

void install_fork_handlers();

}  // namespace pprofkit::runtime
