#pragma once

#include "core/thread.hpp"

// A state is a label that lasts until its key is set again, and a meter while there is a recording.
namespace pprofkit::runtime {

// Puts back an earlier set of labels. States do not end with a block, so they stay as they are now.
void restore_labels(Thread& thread, const shared::LabelSet& earlier);

// Starts metering the states that the calling thread was already in when the recording began.
void restart_states(Thread& thread);

// Adds what the thread has used so far to its states' cells, so that a crash loses little.
void settle_states_from_signal(shared::Arena& arena, Thread& thread);

void settle_all_states();
void end_states(Thread& thread);

}  // namespace pprofkit::runtime
