#include "core/session.hpp"

#include <pprofkit/probe.h>

#include "core/thread.hpp"

int pprofkit_probes_live = 0;

namespace pprofkit::runtime {

constinit LiveSession live_session{};
constinit Session session{};
Mutex process_mutex;
StreamWriter process_stream;

bool recorder_is_listening(shared::Arena& arena) {
  const bool closed = arena.closed.load(relaxed);
  if (!closed && !arena.recorder_died()) {
    return true;
  }
  __atomic_store_n(&pprofkit_probes_live, 0, __ATOMIC_RELAXED);
  live_session.arena.store(nullptr);
  if (!closed && !arena.death_reported.exchange(true)) {
    complain({"the recorder has died, so this run is incomplete. The program goes on unprofiled."});
  }
  return false;
}

void count_drop(shared::Drop drop) {
  const Busy busy;
  if (shared::Arena* arena = current_arena()) {
    arena->count(drop);
  }
}

void send_note(shared::Drop drop, const char* detail) {
  const Busy busy;
  const Lock lock(process_mutex);
  if (shared::Arena* arena = current_arena()) {
    process_stream.write_text(*arena, Priority::essential, shared::RecordType::note,
                              static_cast<std::uint32_t>(drop), detail, std::strlen(detail));
  }
}

}  // namespace pprofkit::runtime
