#pragma once

#include "core/mutex.hpp"
#include "core/stream.hpp"
#include "shared/arena.hpp"

// This process's part in a recording.
//
// The arena is unmapped when a recording ends, so a thread may use it only while it is Busy, handles the
// sampling signal, or holds process_mutex or the registry's mutex, and only after reading current_arena()
// there.
namespace pprofkit::runtime {

#if defined(__x86_64__)
inline constexpr std::size_t largest_page_size = 4 << 10;
#else
inline constexpr std::size_t largest_page_size = 64 << 10;
#endif

// A page that the kernel wipes in any child, so that even one made by _Fork or clone cannot write as its
// parent.
struct alignas(largest_page_size) LiveSession {
  std::atomic<shared::Arena*> arena;
};
extern LiveSession live_session;

inline shared::Arena* current_arena() {
  return live_session.arena.load(std::memory_order_acquire);
}

// These change only while current_arena() is null.
struct Session {
  shared::ProcessSlot* slot;
  std::atomic<std::uint32_t> serial;  // Different for each recording, and in each child.
  std::atomic<bool> is_ending;
};
extern Session session;

inline std::uint32_t current_serial() {
  return session.serial.load(relaxed);
}

// Guards process_stream, and the adding of texts, sites and live blocks. Never taken by the sampling signal.
// Order: registry mutex, a thread's meter mutex, this one.
extern Mutex process_mutex;
extern StreamWriter process_stream;

// Stops this process's recording, with one message, if the recorder has died. Safe in a signal handler.
bool recorder_is_listening(shared::Arena& arena);

void count_drop(shared::Drop drop);

// Like count_drop, with a detail for the user, which by default is the process's name.
void send_note(shared::Drop drop, const char* detail = "");

}  // namespace pprofkit::runtime
